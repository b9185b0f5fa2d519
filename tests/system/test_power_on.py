"""assay serve --power-on, with simulated BMCs and nodes that the test plays."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from bmcs import (ENABLED, LOGIN, MODE, PASSWORD, TARGET, USER, V1, Redfish, assert_no_login, captured_tree, ipmi_sim_command, made_up_tree,
                  played_node_command, wait_until)
from fleets import Collector, Node, mac_of
from guests import Switch
from helpers import assay, assay_json, needs_root, needs_shared, sh

USB_LINK = "be:3a:f2:b6:05:9f"


@pytest.fixture(autouse=True)
def login(monkeypatch):
    for name, value in LOGIN.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as opened:
        yield opened


def serve(work, stack, bmcs, *options, without_mac=(), stagger="0s"):
    rows = [f"{name},{'' if name in without_mac else mac_of(i)},{bmc.url},R4,{USER},cr#t\n" for i, (name, bmc) in enumerate(bmcs.items())]
    (work / "list.csv").write_text("name,mac,BMC IP,Rack,BMC user,BMC Password\n" + "".join(rows))
    return stack.enter_context(Collector(work, 0, "--no-fabric", "--stagger", stagger, *options, nodes=work / "list.csv"))


def record(collector, name):
    file = collector.out / f"bmc/{name}.bmc"
    return json.loads(json.loads(file.read_text())["text"]) if file.exists() else {"bmc": {"power": [], "actions": [], "silences": []}}


def fleet_of(work):
    assert assay("verify", work / "campaign/fleet", "--key", work / "campaign.pub").returncode == 0
    assert_no_login(work / "campaign", (work / "serve.log").read_text(), (work / "serve.json").read_text())
    fleet = json.loads((work / "serve.json").read_text())
    return fleet, {node["name"]: node for node in fleet["nodes"]}


def rules_of(node):
    return {finding["rule"] for finding in node["findings"]}


def stop(collector):
    collector.process.send_signal(signal.SIGINT)
    assert collector.process.wait(120) == 3


def write_iso(work):
    (work / "image").mkdir()
    (work / "image/assay.iso").write_bytes(disc := bytes(32768) + b"\x01CD001" + bytes(range(256)) * 2000)
    return disc


@pytest.mark.measures
def test_a_rack_of_awkward_bmcs_goes_from_off_to_a_verdict(work, stack):
    traps = {"plain": [], "supermicro": ["needs-mode", "reverts-once"], "hpe": ["refuses-mode"], "ami": ["pending"], "continuous": ["continuous"],
             "managed": [], "reverts": ["reverts"], "hangs": ["hangs"], "refuses": [], "running": [], "stuck": ["stuck"]}
    trees = {name: made_up_tree(mac_of(i), USB_LINK, **{"ami": {"bios": "1.9"}, "hpe": {"profile": "Quiet"}}.get(name, {})) for i, name in enumerate(traps)}
    trees["managed"][V1 + "/Systems/1"]["Boot"].update({ENABLED: "Continuous", TARGET: "Hdd"})
    bmcs = {name: stack.enter_context(Redfish(trees[name], *traps[name], password="another" if name == "refuses" else PASSWORD,
                                              power="On" if name == "running" else "Off")) for name in traps}
    booting = list(traps)[:6]
    collector = serve(work, stack, bmcs, "--power-on", "--wait", "20s", "--bmc-timeout", "10s", without_mac=["plain", "hpe"])
    assert "chain" not in collector.ask("GET", f"/boot/{USB_LINK}")[1]
    nodes = []
    for number, name in enumerate(booting):
        wait_until(lambda: bmcs[name].boots)
        nodes.append(Node(collector, number, name))
        collector.ask("POST", f"/status/{nodes[-1].nonce}", json.dumps({"stage": "burn-in, 5 min done"}))
    assert_no_login(sh("ps", "-ww", "-o", "args=", "--ppid", collector.process.pid, "--pid", collector.process.pid).stdout)
    wait_until(lambda: bmcs["continuous"].boot[ENABLED] == "Disabled")  # As soon as it has booted.
    for node in nodes:
        wait_until(lambda: collector.ask("POST", f"/status/{node.nonce}", json.dumps({"stage": "burn-in, 6 min done"})) and record(collector, node.name)["bmc"]["power"])
        assert node.upload() == 201
    assert collector.process.wait(180) == 3

    assert {name: bmc.boots for name, bmc in bmcs.items() if bmc.boots} == {name: [("Pxe", "UEFI")] for name in [*booting, "stuck"]}
    assert [name for name, bmc in bmcs.items() if bmc.boot != bmc.boot_before] == []
    assert {key for bmc in bmcs.values() for method, _, body in bmc.writes if method == "PATCH" for key in body["Boot"]} == {ENABLED, TARGET, MODE}
    assert bmcs["running"].writes == [] and len(bmcs["refuses"].logins) == 1

    fleet, nodes = fleet_of(work)
    assert {name: (node["result"], rules_of(node)) for name, node in nodes.items()} == {
        **dict.fromkeys(booting, ("accept", set())), **dict.fromkeys(["ami", "hpe"], ("accept", {"bmc-drift"})),
        **dict.fromkeys(["hangs", "refuses"], ("incomplete", {"missing", "bmc-failed"})),
        **dict.fromkeys(["running", "stuck"], ("incomplete", {"missing", "bmc-evidence"})),
        "reverts": ("incomplete", {"missing", "bmc-failed", "bmc-evidence"}),
    }
    assert fleet["verdict"]["findings"] == []
    assert {(one["what"], one["value"], one["usual"], *one["nodes"]) for one in fleet["bmc_differences"]} == {
        ("BIOS version", "1.9", "2.1", "ami"), ("firmware BIOS.Setup.1-1", "1.9", "2.1", "ami"), ("BIOS setting Profile", "Quiet", "Performance", "hpe")}
    assert "Continuous" in " ".join(nodes["continuous"]["bmc"]["actions"])
    page = (collector.out / "fleet/report.html").read_text()
    assert "BIOS setting Profile" in page and "CPU 2 has a thermal trip" in page and "4000 W" in page
    cost = assay_json("cost", "breakeven", "--purchase", "100000", "--gpus", "2", "--life", "1", "--on-demand", "4", "--electricity", "0.1",
                      "--power", "500W", "--report", collector.out / "fleet")
    assert cost["watts"] == 2 * 4000 + 500

    # A record that was changed afterwards is not believed.
    file = collector.out / "bmc/ami.bmc"
    file.write_text(file.read_text().replace("1.9", "2.1"))
    again = json.loads(assay("fleet", collector.out, "--key", work / "campaign.pub", "--out", work / "again", "--json").stdout)
    assert rules_of(next(node for node in again["nodes"] if node["name"] == "ami")) == {"bmc-failed"}


@pytest.mark.measures
def test_a_killed_collector_is_resumed_and_then_ejects_its_own_media_and_clears_its_override(work, stack):
    disc = write_iso(work)
    bmcs = {name: stack.enter_context(Redfish(made_up_tree(), "stuck")) for name in ("ours", "busy")}
    bmcs["busy"].tree[V1 + "/Managers/1/VirtualMedia/CD"].update(Inserted=True, Image="http://127.0.0.1/installer.iso")
    collector = serve(work, stack, bmcs, "--power-on", "--virtual-media")
    wait_until(lambda: record(collector, "ours")["bmc"]["actions"] and "holds another image" in (work / "serve.log").read_text())
    collector.__exit__()
    url = f"http://127.0.0.1:{collector.port}"
    assert bmcs["ours"].boots == [("Cd", "UEFI")] and bmcs["ours"].media() == [url + "/image/assay.iso"] and bmcs["ours"].boot[ENABLED] == "Once"

    collector.start()
    signed = json.loads(collector.ask("GET", f"/settings?challenge=1&macs={mac_of(0)}")[1])
    served, at = bmcs["ours"].disc, 32768 + 883
    word, named, key = served[at:at + 512].decode().split()
    assert (word, named) == ("assay-collector", url) and f"assay.collector-key={key} " in signed["text"]
    assert served[:at] + served[at + 512:] == disc[:at] + disc[at + 512:]
    stop(collector)
    assert len(bmcs["ours"].boots) == 1 and bmcs["ours"].media() == [] and bmcs["ours"].boot == bmcs["ours"].boot_before
    assert bmcs["busy"].writes == [] and "may still hold" not in (work / "serve.log").read_text()


@needs_shared
@pytest.mark.full("bmc")
@pytest.mark.parametrize("options", [[], ["--virtual-media"]])
def test_the_captured_bmcs_start_their_nodes_and_are_left_as_they_were(work, stack, options):
    write_iso(work)
    traps = {"dell": [], "gb200": ["pending"], "hpe": ["refuses-mode"], "nvidia-dgx-h100": ["pending"], "supermicro": ["needs-mode", "reverts-once"]}
    bmcs = {name: stack.enter_context(Redfish(captured_tree(name), "stuck", *traps[name])) for name in traps}
    collector = serve(work, stack, bmcs, "--power-on", *options)
    wait_until(lambda: all((collector.out / f"bmc/{name}.bmc").exists() for name in bmcs))
    stop(collector)
    # The DGX was captured with remote media disabled.
    sources = ["Cd", "Cd", "Cd", None, "UsbCd"] if options else ["Pxe"] * 5
    assert [bmc.boots[0][0] if bmc.boots else None for bmc in bmcs.values()] == sources, (work / "serve.log").read_text()
    assert [name for name, bmc in bmcs.items() if bmc.boot != bmc.boot_before or bmc.media()] == []


@pytest.mark.full("bmc")
def test_only_nodes_that_assay_started_are_power_cycled_and_only_twice(work, stack):
    bmcs = {name: stack.enter_context(Redfish(made_up_tree(), power="On" if name == "running" else "Off")) for name in ("late", "dead", "running")}
    collector = serve(work, stack, bmcs, "--power-on", "--cycle-silent", "--wait", "5s")
    wait_until(lambda: len(bmcs["late"].boots) == 2)
    assert Node(collector, 0, "late").upload() == 201
    assert collector.process.wait(180) == 3
    assert [len(bmc.boots) for bmc in bmcs.values()] == [2, 3, 0] and {boot for bmc in bmcs.values() for boot in bmc.boots} == {("Pxe", "UEFI")}
    requests = [path.split("/")[-1] for _, path in bmcs["dead"].requests if path.endswith(("Reset", "Entries"))]
    assert requests[:4] == ["Reset", "Entries", "Reset", "Reset"]  # The log is read before the power is cut.
    assert fleet_of(work)[1]["late"]["result"] == "accept"


@pytest.mark.full("bmc")
def test_a_running_node_is_restarted_if_asked_but_not_once_it_is_in_the_campaign(work, stack):
    bmc = stack.enter_context(Redfish(made_up_tree(), power="On"))
    collector = serve(work, stack, {"n0": bmc}, "--power-on", "--reboot-running")
    wait_until(lambda: bmc.boots)
    Node(collector, 0)
    stop(collector)
    collector.start()
    wait_until(lambda: "already on" in (work / "serve.log").read_text())
    stop(collector)
    assert bmc.boots == [("Pxe", "UEFI")]


@pytest.mark.full("bmc")
def test_nodes_are_started_one_after_another(work, stack):
    bmcs = {f"n{i}": stack.enter_context(Redfish(made_up_tree())) for i in range(3)}
    collector = serve(work, stack, bmcs, "--power-on", stagger="1h")
    wait_until(lambda: record(collector, "n0")["bmc"]["actions"])
    stop(collector)
    assert [len(bmc.boots) for bmc in bmcs.values()] == [1, 0, 0] and bmcs["n1"].writes == bmcs["n2"].writes == []


@pytest.mark.measures
def test_without_power_on_a_silent_nodes_bmc_is_only_read(work, stack):
    bmc = stack.enter_context(Redfish(made_up_tree()))
    collector = serve(work, stack, {"n0": bmc}, "--wait", "1s")
    Node(collector, 0)
    snapshot = wait_until(lambda: record(collector, "n0")["bmc"]["silences"])[0]
    stop(collector)
    assert snapshot["power_state"] == "Off" and snapshot["log"][-1]["message"] == "CPU 2 has a thermal trip" and snapshot["sensors"][0]["value"] == 104
    assert bmc.writes == []
    assert json.loads(json.loads((collector.out / "roster.json").read_text())["text"])["nodes"][0]["columns"] == {"Rack": "R4"}


@pytest.mark.measures
def test_nodes_that_share_a_bmc_send_it_a_refused_password_once(work, stack):
    bmc = stack.enter_context(Redfish(made_up_tree(), password="another"))
    (work / "list.csv").write_text("name,mac,bmc\n" + "".join(f"n{i},{mac_of(i)},{bmc.url}{V1}/Systems/{i}\n" for i in range(4)))
    collector = stack.enter_context(Collector(work, 0, "--no-fabric", "--stagger", "0s", "--power-on", "--wait", "1s", nodes=work / "list.csv"))
    assert collector.process.wait(120) == 3 and len(bmc.logins) == 1


@pytest.mark.parametrize("rows, words", [
    ("n1,,ipmi://BMC", "list.csv:2: IPMI cannot give a node's MAC"), (f"n1,{mac_of(1)},", "--power-on needs the nodes' BMCs"),
    (f"n1,{mac_of(1)},BMC\nn2,{mac_of(2)},https://BMC/", "list.csv:3: this BMC is at"),
    (f"n1,{mac_of(1)},https://{USER}:x@BMC", "list.csv:2: A BMC's address must not hold a login")])
def test_a_mistake_in_the_list_stops_the_command(work, stack, rows, words):
    bmc = stack.enter_context(Redfish(made_up_tree()))
    (work / "list.csv").write_text(f"name,mac,bmc\n{rows}\n".replace("BMC", bmc.url.removeprefix("http://")))
    for name in ("efi", "vmlinuz", "initrd", "cmdline"):
        (work / f"assay.{name}").touch()
    done = assay("serve", "--interface", "lo", "--dhcp", "off", "--image", work, "--nodes", work / "list.csv", "--out", work / "out", "--power-on",
                 timeout=60)
    assert done.returncode == 2 and words in done.stderr and bmc.requests == []
    assert_no_login(done.stderr)


@needs_root
def test_ipmi_sim_starts_a_played_node_and_the_fleet_report_verifies(work):
    for name in ("efi", "vmlinuz", "initrd", "cmdline"):
        (work / f"assay.{name}").touch()
    (work / "list.csv").write_text(f"name,mac,bmc\nn1,{mac_of(1)},ipmi://127.0.0.1:9623\n")
    with Switch(work) as switch:
        switch.start("bmc", *ipmi_sim_command(work / "bmc", 9623, played_node_command("http://127.0.0.1:8629", mac_of(1), "n1")))
        wait_until(lambda: ":9623" in sh(*switch.inside, "ss", "-uln").stdout)
        refused = assay("bmc", "inventory", "ipmi://127.0.0.1:9623", under=switch.inside, env={"ASSAY_BMC_PASSWORD": "another"})
        assert refused.returncode == 2 and "refused the login" in refused.stderr
        found = assay_json("bmc", "inventory", "ipmi://127.0.0.1:9623", under=switch.inside)
        assert not (work / "bmc/chassis.log").exists()
        done = assay("serve", "--interface", "lo", "--dhcp", "off", "--image", work, "--nodes", work / "list.csv", "--out", work / "campaign",
                     "--power-on", "--json", under=switch.inside, timeout=180)
    assert [found["system"][key] for key in ("power_state", "model", "serial")] == ["Off", "R100", "SN7"] and found["firmware"][0]["version"] == "9.08"
    assert [(one["name"], one["value"], one["unit"]) for one in found["sensors"]] == [("CPU Temp", 96, "Cel")]
    assert [(entry["severity"], entry["message"]) for entry in found["log"]] == [("Critical", "CPU Temp: Upper Critical - going high")]
    assert done.returncode == 0, done.stderr + (work / "bmc/node.log").read_text()
    assert (work / "bmc/chassis.log").read_text().splitlines() == ["set boot pxe", "set power 1", "set boot none"]
    (work / "serve.log").write_text(done.stderr)
    (work / "serve.json").write_text(done.stdout)
    assert rules_of(fleet_of(work)[1]["n1"]) == set()


@pytest.mark.full("bmc")
def test_sushy_tools_makes_the_override_continuous_and_assay_clears_it(work, stack):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    (work / "sushy.conf").write_text(f"""SUSHY_EMULATOR_STATE_DIR = "{work}/sushy"
SUSHY_EMULATOR_FAKE_SYSTEMS = [{{"uuid": "27946b59-9e44-4fa7-8e91-f3527a1ef094", "name": "n0", "power_state": "Off",
                                "nics": [{{"mac": "{mac_of(0)}", "ip": "127.0.0.2"}}]}}]
""")
    program = Path(os.environ.get("ASSAY_CACHE", Path.home() / ".cache/assay")) / "sushy/bin/sushy-emulator"
    sushy = subprocess.Popen([program, "--fake", "--config", work / "sushy.conf", "-i", "127.0.0.1", "-p", url.split(":")[2]],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(lambda: (sushy.kill(), sushy.wait()))

    def state():
        with contextlib.suppress(OSError):
            system = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}{V1}/Systems/27946b59-9e44-4fa7-8e91-f3527a1ef094"))
            return system["PowerState"], system["Boot"][ENABLED], system["Boot"][TARGET]

    _, *before = wait_until(state)
    assert before[1] != "Pxe"
    (work / "list.csv").write_text(f"name,bmc\nn0,{url}\n")
    with Collector(work, 0, "--power-on", nodes=work / "list.csv") as collector:
        wait_until(lambda: state() == ("On", "Continuous", "Pxe"))
        assert Node(collector, 0).upload() == 201
        assert collector.process.wait(180) == 0, (work / "serve.log").read_text()
    assert state() == ("On", *before)
    actions = " ".join(fleet_of(work)[1]["n0"]["bmc"]["actions"])
    assert "made the one-time boot Continuous" in actions and "Cleared the boot override" in actions
