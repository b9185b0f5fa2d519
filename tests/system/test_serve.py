"""The collector, on loopback; with DHCP, in a network namespace."""

import contextlib
import html
import http.client
import json
import os
import re
import resource
import socket
import threading
import time
from pathlib import Path

import pytest
from fleets import Collector, Node, Signer, compact, mac_of
from guests import Switch
from helpers import ASSAY, TOP, assay, needs_root, sh


@pytest.mark.full("scale")
def test_a_thousand_nodes_upload_while_the_collector_is_killed_and_nothing_is_lost_or_doubled(work):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    answers, start = {}, threading.Barrier(1000)

    def deliver(node):
        files = node.signer.seal(node.report)
        start.wait()
        for _ in range(200):
            with contextlib.suppress(OSError, http.client.HTTPException):
                answers[node.name] = node.upload(files)
                return
            time.sleep(1)

    with Collector(work, 1000, "--no-fabric") as collector:
        threads = [threading.Thread(target=deliver, args=[Node(collector, number)], daemon=True) for number in range(1000)]
        for thread in threads:
            thread.start()
        stored_at_kills = []
        for goal in (20, 300):
            while len(list(collector.out.glob("nodes/n*"))) < goal:
                time.sleep(0.01)
            collector.__exit__()
            acknowledged = set(answers)
            stored = {folder.name for folder in collector.out.glob("nodes/n*")}
            assert acknowledged <= stored
            stored_at_kills.append(len(stored))
            collector.start()
        for thread in threads:
            thread.join()
        assert collector.process.wait(120) == 0, (work / "serve.log").read_text()[-2000:]

    assert stored_at_kills[0] < 1000 and len(answers) == 1000 and set(answers.values()) <= {201, 409}
    assert len(list((collector.out / "nodes").iterdir())) == 1000
    fleet = json.loads((work / "serve.json").read_text())
    assert [(node["result"], node["findings"]) for node in fleet["nodes"]] == [("accept", [])] * 1000
    for folder in ("fleet", "nodes/n999"):
        assert assay("verify", collector.out / folder, "--key", work / "campaign.pub").returncode == 0


def test_bad_uploads_are_refused_while_stalled_clients_hold_connections(work):
    with Collector(work, 3) as collector, contextlib.ExitStack() as stalled:
        node, other = Node(collector, 0), Node(collector, 1)
        for number in range(300):
            client = stalled.enter_context(socket.create_connection(("127.0.0.1", collector.port)))
            client.sendall(f"PUT /report/{node.nonce} HTTP/1.1\r\nContent-Length: 99\r\n\r\n{{".encode()[: 200 if number % 2 else 5])
        path, good = f"/report/{node.nonce}", node.signer.seal(node.report)

        assert collector.ask("PUT", path, headers={"Content-Length": 2**30})[0] == 413
        assert collector.ask("PUT", path, b"x", {"Content-Encoding": "gzip"})[0] == 411
        assert collector.ask("PUT", "/report/" + "0" * 32, b"{}")[0] == 403
        for body in (b"{", b"[]", b"{}", b'{"files":{"report.json":"!"}}', b"[" * 100000):
            assert collector.ask("PUT", path, body)[0] == 400, body[:40]
        for name in ("../escape", "/tmp/escape", "a/../../escape", ".state", "a//b"):
            assert node.upload(node.signer.seal(node.report, {name: b"x"})) == 400, name
        assert node.upload({**good, "report.json": good["report.json"] + b" "}) == 400
        assert node.upload(Signer().seal(node.report)) == 403
        assert node.upload(node.signer.seal(other.report)) == 403
        assert node.upload(kind="fabric") == 403
        assert collector.ask("POST", f"/join/{node.nonce}", compact({"signer": Signer().fingerprint}))[0] == 403
        assert not list(collector.out.glob("nodes/*")) and not list(work.rglob("escape"))

        assert [node.upload(good), node.upload(good), other.upload(good)] == [201, 409, 403]
        node.report["run"]["id"] = "better"
        assert node.upload() == 403
        assert collector.states() == {"n0": "accept", "n1": "running", "n2": "not seen"}


def test_a_second_boot_is_a_crash_a_finished_node_falls_through_and_a_silent_one_is_missing(work):
    (work / "plan.toml").write_text("seconds = 1\n")
    (work / "run.toml").write_text('plan = "plan.toml"\nduration = "1h"\n')
    with Collector(work, 3, "--no-fabric", "--wait", "5s", "--config", work / "run.toml") as collector:
        first, second = Node(collector, 0), Node(collector, 1)
        assert first.orders["files"] == {"plan/plan.toml": "seconds = 1\n"}
        assert first.orders["start_in"] == 0 < second.orders["start_in"] <= 5
        collector.ask("POST", f"/status/{first.nonce}", json.dumps({"stage": "burn.memory <b>", "problems": "rail: no NIC eth2"}))
        status = json.loads(collector.ask("GET", "/status.json")[1])["nodes"][0]
        assert (status["detail"], status["problem"]) == ("burn.memory <b>", "rail: no NIC eth2")
        page = collector.ask("GET", "/")[1]
        assert "burn.memory <b>" in html.unescape(page) and "burn.memory <b>" not in page and "not seen" in page
        assert first.upload(kind="interim") == second.upload(kind="interim") == 201
        again = Node(collector, 0)
        again.report["run"]["id"] = "again"
        assert [first.upload(), again.upload(), second.upload()] == [403, 201, 201]
        for mac in (mac_of(1), mac_of(77)):
            assert "exit" in collector.ask("GET", f"/boot/{mac}")[1] and "chain" not in collector.ask("GET", f"/boot/{mac}")[1]
        assert collector.process.wait(60) == 3
    assert [folder.parent.name for folder in collector.out.glob("interim/*/*")] == ["n0"]
    nodes = json.loads((work / "serve.json").read_text())["nodes"]
    assert [(node["result"], {finding["rule"] for finding in node["findings"]}) for node in nodes] == [
        ("incomplete", {"crashed", "several-reports"}), ("accept", set()), ("incomplete", {"missing"})]


def test_a_node_that_boots_for_ever_and_never_joins_counts_as_silent(work):
    with Collector(work, 1, "--wait", "1s") as collector:
        for _ in range(10):
            assert "chain" in collector.ask("GET", f"/boot/{mac_of(0)}")[1]
            time.sleep(0.15)
        assert collector.states() == {"n0": "gone silent"}


def image_path(collector, number):
    """Where a new boot's script sends it for the image."""
    return re.search(r"chain http://[^/]+(\S+)", collector.ask("GET", f"/boot/{mac_of(number)}")[1])[1]


def await_states(collector, states):
    while collector.states() != states:
        time.sleep(0.1)


def test_a_download_is_a_sign_of_life_for_its_node_and_for_those_queued_behind_it(work):
    with Collector(work, 2, "--wait", "3s") as collector:
        os.truncate(work / "image/assay.efi", 2**36)
        path = image_path(collector, 0)
        image_path(collector, 1)
        silent = {"n0": "gone silent", "n1": "gone silent"}
        await_states(collector, silent)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", collector.port, timeout=120)) as connection:
            connection.request("GET", path)
            download = connection.getresponse()
            # It begins, stalls, and goes on.
            for _ in range(2):
                while collector.states() != {"n0": "booting", "n1": "booting"}:
                    assert download.read(2**20)
                await_states(collector, silent)


def test_a_node_that_loads_the_image_for_ever_and_never_joins_counts_as_silent(work):
    with Collector(work, 1, "--wait", "1s") as collector:
        for _ in range(6):
            image_path(collector, 0)
        await_states(collector, {"n0": "gone silent"})
        for path in (image_path(collector, 0), "/image/assay.efi", f"/image/{'0' * 32}/assay.efi"):
            assert collector.ask("GET", path) == (200, "efi")
            assert collector.states() == {"n0": "gone silent"}


def test_both_kinds_of_firmware_get_the_images_own_kernel_parameters(work):
    (line,) = re.findall(r"^KernelCommandLine=(.*)", (TOP / "image/mkosi.conf").read_text(), re.MULTILINE)
    with Collector(work, 1) as collector:
        (work / "image/assay.cmdline").write_text(line + "\n")
        script = collector.ask("GET", f"/boot/{mac_of(0)}")[1]
        for file in ("efi", "vmlinuz", "initrd"):
            path, parameters = re.search(rf"http://[^/]+(\S+/assay\.{file})(.*)", script).groups()
            assert collector.ask("GET", path) == (200, file)
            assert file == "initrd" or {"iommu=pt", "ras=cec_disable"} <= set(parameters.split())


def test_once_all_have_reported_the_first_sound_node_leads(work):
    with Collector(work, 3) as collector:
        nodes = [Node(collector, number) for number in range(3)]
        nodes[0].report["verdict"]["result"] = "reject"
        nodes[1].upload()
        assert nodes[1].post("next", {})["action"] == "wait"
        assert [nodes[0].upload(), nodes[2].upload()] == [201, 201]
        while nodes[1].post("next", {})["action"] == "wait":
            time.sleep(0.1)
        duties = [node.post("next", {}) for node in nodes]
        collector.ask("POST", f"/status/{nodes[1].nonce}", json.dumps({"stage": "tcp.latency"}))
        assert json.loads(collector.ask("GET", "/status.json")[1])["nodes"][1]["detail"] == "(pair tests: tcp.latency)"
    assert [duty["action"] for duty in duties] == ["finish", "lead", "serve"]
    assert [peer["ssh_key"] for peer in duties[1]["peers"]] == ["key of n1", "key of n2"]


@pytest.mark.parametrize("text, message", [("paln = 'quick'", "run.toml:1"), ("write-disk = 'S1'", "column in the node list")])
def test_a_mistake_in_the_settings_stops_it_before_any_node_boots(work, text, message):
    (work / "run.toml").write_text(text)
    with pytest.raises(AssertionError, match=message):
        Collector(work, 1, "--config", work / "run.toml")


@pytest.mark.parametrize("settings, order, message", [
    ('prices = "absent.csv"', "", "absent.csv: cannot read it"), ('time-limit = "1h"', "", "time-limit cannot be used: it applies only to cloud instances"),
    ('duration = "1h"\nexpect = "order.toml"', 'burn-in = "48h"', "needs a burn-in of 48 h, and this run has 1 h"),
    ('plan = "burn-in"\nonly = "burn"\nexpect = "order.toml"', 'burn-in = "48h"', "needs a full burn-in"),
    ('only = "cpu"\nexpect = "order.toml"', 'probes = ["disk.iops"]', "needs disk.iops")])
def test_a_run_that_could_not_be_accepted_is_refused_at_once(work, settings, order, message):
    (work / "run.toml").write_text(settings)
    (work / "order.toml").write_text(order)
    with pytest.raises(AssertionError, match=message), Collector(work, 1, "--config", work / "run.toml"):
        pass


@needs_root
def test_proxy_dhcp_covers_the_interfaces_whole_subnet(work):
    for name in ("efi", "vmlinuz", "initrd", "cmdline"):
        (work / f"assay.{name}").touch()
    (work / "nodes.csv").write_text("mac\n52:54:00:00:00:01\n")
    with Switch(work) as switch:
        switch.ip("address", "add", "10.213.0.1/22", "dev", "br0")
        switch.start("serve", ASSAY, "serve", "--interface", "br0", "--nodes", work / "nodes.csv", "--image", work, "--out", work / "out")
        for _ in range(200):
            time.sleep(0.1)
            commands = sh("ps", "-ww", "-o", "args=", "--ppid", switch.processes[0].pid, check=False).stdout
            if found := re.search(r"--conf-file=(\S+)", commands):
                break
        assert found, switch.log("serve")
        assert "dhcp-range=10.213.0.1,proxy,255.255.252.0\n" in Path(found[1]).read_text()
        switch.processes[0].terminate()
        switch.processes[0].wait(20)


def test_a_campaign_does_not_go_on_under_other_settings_nor_pass_without_its_roll(work):
    (work / "run.toml").write_text('plan = "quick"\n')
    with Collector(work, 2, "--config", work / "run.toml") as collector:
        assert Node(collector, 0).upload() == 201
    (work / "run.toml").write_text('plan = "burn-in"\n')
    done = assay(*collector.command[1:], timeout=20)
    assert done.returncode == 2 and "started with other settings" in done.stderr
    above = assay("fleet", work, "--json", "--out", work / "above")
    assert (above.returncode, [f["rule"] for f in json.loads(above.stdout)["verdict"]["findings"]]) == (3, ["roll-not-called", "skipped", "signers-unchecked"])
