"""The soak of the network during a burn-in, between hosts in private network namespaces."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from datetime import datetime

import pytest
from cluster import SUBNET, Cluster
from fleets import Collector, Node, compact, mac_of
from helpers import ASSAY, BUILD, assay, end_processes_in, findings, load_report, needs_root, needs_two_cpus

pytestmark = [needs_root, needs_two_cpus, pytest.mark.measures]

LIGHT = BUILD / "tests/liblight_load.so"
# The pairs and the nodes' own loads together need about half a core.
SETTINGS = ["--plan", "plan.toml", "--only", "burn.cpu", "--soak", "yes", "--soak-rate", "2 MB/s"]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return value


def add_rail(cluster):
    cluster.inside("switch", "ip", "link", "add", "name", "br1", "up", "type", "bridge")
    for number, host in enumerate(cluster.hosts, 1):
        cluster.inside("switch", "ip", "link", "add", "name", f"{host}b", "master", "br1", "up", "type", "veth",
                       "peer", "name", "eth1", "netns", cluster.namespace(host))
        cluster.inside(host, "ip", "address", "add", f"10.213.1.{number}/24", "dev", "eth1")
        cluster.inside(host, "ip", "link", "set", "eth1", "up")


@contextlib.contextmanager
def soaking(cluster, *arguments):
    """Yields the leader of a group's burn-in. Its report is in r."""
    work, preloads = cluster.work, f"{os.environ['LD_PRELOAD']} {LIGHT}"
    (work / "plan.toml").write_text("seconds = 0.3\ngrace = 120\n")
    for host in cluster.hosts:
        with open(work / f"{host}.env", "a") as variables:
            variables.write(f'LD_PRELOAD="$LD_PRELOAD {preloads}"\n')
    command = [*cluster.on("n1"), ASSAY, "run", *SETTINGS, "--hosts", ",".join(cluster.hosts), "--remote-shell", cluster.shell, "--out", "r"]
    with open(work / "log", "w") as log:
        leader = subprocess.Popen([*command, *arguments], cwd=work, stdout=log, stderr=log, env={**os.environ, "LD_PRELOAD": preloads})
    yield leader
    assert leader.wait(600) in (0, 1, 3), (work / "log").read_text()
    assert cluster.left_behind(30) == []


def sends(cluster, host):
    """The addresses of its streams in the turn that is under way. Only those have a limit on their rate."""
    return set(re.findall(r"(\S+:\d+ +\S+:\d+)\s.*pacing_rate \S+/", cluster.inside(host, "ss", "-tinHO").stdout))


def signal_workers(cluster, host, number):
    for worker in cluster.named(host, "assay-worker-net"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker, number)


def starve(cluster, host):
    """Its pairs' workers get no CPU time for most of three turns in a row."""
    for _ in range(3):
        ports = wait_until(lambda: sends(cluster, host))
        time.sleep(0.5)
        signal_workers(cluster, host, signal.SIGSTOP)
        time.sleep(7)
        signal_workers(cluster, host, signal.SIGCONT)
        wait_until(lambda: not ports & sends(cluster, host))


def switch_off(cluster, host):
    (cluster.work / f"{host}.env").unlink()
    end_processes_in(cluster.namespace(host))


def test_a_setting_that_one_host_cannot_apply_stops_two_days_of_burn_in_at_once(work):
    with Cluster(work, 2) as cluster:
        cluster.inside("n1", "ip", "link", "add", "name", "eth1", "up", "type", "bridge")
        cluster.inside("n1", "ip", "address", "add", "10.213.1.1/24", "dev", "eth1")
        with soaking(cluster, "--duration", "48h", "--interface", "eth1"):
            pass
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "incomplete"
    assert re.search("on n2, a setting could not be applied: interface: .* eth1", findings(report, "fault")[0]["message"])
    assert load_report(work / "r/nodes/n2")["burn_in"]["rounds"] == 0


@pytest.mark.full("soak")
def test_a_healthy_group_is_accepted_with_full_goodput(work):
    with Cluster(work, 3, cpus_each=2) as cluster, soaking(cluster, "--stages", "soak", "--duration", "45s"):
        pass
    report = load_report(work / "r")
    soak = report["soak"]
    assert (report["verdict"]["result"], soak["events"], soak["goodput"], soak["interruptions"]) == ("accept", [], 1, 0)
    assert soak["rails"][0]["usual_rate"] == pytest.approx(2e6, rel=0.25) and soak["all_reduces"] > 0
    assert "Soak     Goodput 100.00%" in (work / "log").read_text()


@pytest.mark.full("soak")
def test_data_that_arrives_changed_rejects_the_group_and_neither_host(work):
    with Cluster(work, 2, cpus_each=2) as cluster:
        with open(work / "n2.env", "a") as variables:
            variables.write(f'LD_PRELOAD="$LD_PRELOAD {BUILD}/tests/libbad_wire.so"\n')
        with soaking(cluster, "--stages", "soak", "--duration", "10s", "--soak-rate", "100 MB/s"):
            pass
    report = load_report(work / "r")
    assert [(f["subject"], f["severity"]) for f in findings(report, "corrupt-link")] == [("n1~n2/network", "reject")]
    assert [member["result"] for member in report["members"]] == ["incomplete"] * 2


@pytest.mark.full("soak")
def test_a_flap_a_slow_minute_and_a_dead_node_are_named_with_their_times_and_a_starved_cpu_is_not(work):
    with Cluster(work, 8, cpus_each=2) as cluster:
        add_rail(cluster)
        with soaking(cluster, "--duration", "240s", "--interface", "eth0,eth1"):
            wait_until(lambda: sends(cluster, "n6"))
            time.sleep(5)
            slowed = time.time()
            cluster.inside("switch", "tc", "qdisc", "add", "dev", "n6b", "root", "tbf", "rate", "3mbit", "burst", "16k", "latency", "50ms")
            time.sleep(20)
            cluster.inside("switch", "ip", "link", "set", "n3", "down")
            dropped = time.time()
            time.sleep(5)
            cluster.inside("switch", "ip", "link", "set", "n3", "up")
            time.sleep(slowed + 60 - time.time())
            cluster.inside("switch", "tc", "qdisc", "del", "dev", "n6b", "root")
            starve(cluster, "n2")
            wait_until(lambda: sends(cluster, "n8"))
            killed = time.time()
            switch_off(cluster, "n8")

    report = load_report(work / "r")
    soak = report["soak"]
    began = datetime.fromisoformat(soak["started"]).timestamp() + 0.5
    print(json.dumps(soak, indent=1), slowed - began, dropped - began, killed - began)
    assert [(e["kind"], e["subject"]) for e in soak["events"]] == [("slow", "n6/eth1"), ("down", "n3/eth0"), ("dropped-out", "n8")]
    slow, down, death = soak["events"]
    assert down["start"] == pytest.approx(dropped - began, abs=3) and down["seconds"] == pytest.approx(5, abs=2)
    # Nothing is sent between two rounds, and that pause is long on a loaded machine.
    assert -3 < slow["start"] - (slowed - began) < 20 and -20 < slow["start"] + slow["seconds"] - (slowed + 60 - began) < 3
    assert death["start"] == pytest.approx(killed - began, abs=5) and death["start"] + death["seconds"] < soak["seconds"] - 4
    assert soak["finished"] and soak["starved_share"] > 0 and soak["all_reduces"] > 0 and all(rail["checked_bytes"] > 1e8 for rail in soak["rails"])
    assert soak["interruptions"] == 2 and soak["seconds_between_interruptions"] == pytest.approx(soak["seconds"] / 2)
    lost = (slow["seconds"] - down["seconds"]) * (1 - slow["speed"]) + down["seconds"] + death["seconds"]
    assert soak["goodput"] == pytest.approx(1 - lost / soak["seconds"], abs=0.01)

    assert [member["host"] for member in report["members"] if member["result"] != "accept"] == ["n3", "n6", "n8"]
    assert all(load_report(work / "r/nodes" / host)["burn_in"]["state"] == "finished" for host in cluster.hosts[:7])
    assert "n6/eth1" in (work / "r/report.html").read_text()
    fleet = json.loads(assay("fleet", work / "r", "--json", "--out", work / "fleet").stdout)
    assert fleet["soak"] == soak and [node["name"] for node in fleet["nodes"] if node["result"] != "accept"] == ["n3", "n6", "n8"]


def fetch(cluster, host, path, body=None):
    script = f"import http.client as h; c = h.HTTPConnection('{SUBNET}.254', 8629); c.request('{'POST' if body else 'GET'}', '{path}', {body!r})"
    return cluster.inside(host, "/usr/bin/python3", "-c", script + "; print(c.getresponse().read().decode())").stdout


def boot_parameters(cluster, host):
    script = fetch(cluster, host, f"/boot/{mac_of(int(host[1:]))}")
    return [re.search(rf"assay.{name}=(\S+)", script)[1] for name in ("collector-key", "nonce")]


def boot(cluster, host):
    """Starts a node that has its own /etc, /root and /run, as a booted image has."""
    home = cluster.work / host
    (home / "dev").mkdir(parents=True)
    (home / "dev/console").touch()
    private = """mount -t tmpfs -o mode=755 run /run; mount -t tmpfs shm /dev/shm
        for top in etc root; do
            mkdir -p /run/$top/{upper,work}; mount -t overlay -o lowerdir=/$top,upperdir=/run/$top/upper,workdir=/run/$top/work overlay /$top
        done
        touch /etc/private-to-this-test; exec "$@" """
    return subprocess.Popen(
        ["ip", "netns", "exec", cluster.namespace(host), "unshare", "--uts", "--mount", "bash", "-ec", private, "-",
         BUILD / "tests/fleet_node", f"http://{SUBNET}.254:8629", *boot_parameters(cluster, host)],
        cwd=home, env={**os.environ, "PATH": f"{ASSAY.parent}:{os.environ['PATH']}", "LD_PRELOAD": f"{os.environ['LD_PRELOAD']} {LIGHT}"})


@pytest.mark.full("soak")
def test_under_assay_serve_a_killed_leader_is_replaced_and_no_other_node_loses_its_results(work):
    (work / "nodes.csv").write_text("name,mac\n" + "".join(f"n{i},{mac_of(i)}\n" for i in range(1, 9)))
    (work / "plan.toml").write_text("seconds = 1\ngrace = 120\n")
    (work / "run.toml").write_text('plan = "plan.toml"\nonly = "burn.cpu"\nduration = "150s"\nsoak = "yes"\nsoak-rate = "2 MB/s"\n')
    for name in ("efi", "vmlinuz", "initrd", "cmdline"):
        (work / f"assay.{name}").touch()
    with Cluster(work, 8) as cluster, open(work / "log", "w") as log:
        cluster.inside("switch", "ip", "address", "add", f"{SUBNET}.254/24", "dev", "br0")
        for host in cluster.hosts:  # So that the pair tests that follow are light too.
            cluster.inside(host, "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "100mbit", "burst", "256k", "latency", "20ms")
        serve = subprocess.Popen(
            ["ip", "netns", "exec", cluster.namespace("switch"), ASSAY, "serve", "--interface", "br0", "--dhcp", "off", "--image", work,
             "--nodes", "nodes.csv", "--config", "run.toml", "--wait", "20s", "--stagger", "0s", "--out", "out"], cwd=work, stdout=log, stderr=log)
        wait_until(lambda: "Serving on" in (work / "log").read_text())
        nodes = [boot(cluster, host) for host in cluster.hosts]

        def has_reported_traffic():
            with contextlib.suppress(OSError):
                return any((json.loads(file.read_text())["soak"] or {}).get("loaded_seconds") for file in work.glob("out/soak/*/report.json"))

        wait_until(has_reported_traffic)
        switch_off(cluster, "n1")
        wait_until(lambda: re.search(r"n2: .*\(leads the soak\)", (work / "log").read_text()))
        # The collector would wait ten minutes for n1's own report, unless it comes back and crashes twice more.
        for _ in range(2):
            fetch(cluster, "n1", "/join/" + boot_parameters(cluster, "n1")[1], compact({"signer": "another key"}))
        fetch(cluster, "n1", f"/boot/{mac_of(1)}")
        assert [node.wait(1200) for node in nodes[1:]] == [0] * 7 and serve.wait(120) in (1, 3)

    assert assay("verify", work / "out/fleet", "--key", work / "out.pub").returncode == 0
    fleet = json.loads((work / "out/fleet/report.json").read_text())
    soak = fleet["soak"]
    print(json.dumps(soak, indent=1))
    assert [(e["kind"], e["subject"]) for e in soak["events"]] == [("dropped-out", "n1")]
    assert soak["finished"] and soak["seconds"] >= 150 and soak["interruptions"] == 1 and len(soak["hosts"]) == 8
    assert soak["goodput"] == pytest.approx(1 - soak["events"][0]["seconds"] / soak["seconds"], abs=0.01)
    assert all(load_report(work / "out/nodes" / host)["burn_in"]["state"] == "finished" for host in cluster.hosts[1:])
    assert [host["name"] for host in fleet["fabric"]["hosts"]] == cluster.hosts[1:]
    rules = {node["name"]: {f["rule"] for f in node["findings"] if f["severity"] != "warning"} for node in fleet["nodes"]}
    assert "dropped-out" in rules.pop("n1")
    # The pair tests compare speeds, which a loaded machine does not keep steady.
    assert set().union(*rules.values()) <= {"slow-node", "slow-port", "undecided"}, rules
    assert {load_report(work / "out/nodes" / host)["verdict"]["result"] for host in cluster.hosts[1:]} == {"accept"}
    results = {node["name"]: node["result"] for node in fleet["nodes"]}
    assert results["n1"] == "incomplete" and all(results[host] == "accept" for host in rules if not rules[host])
    between = [f for f in fleet["verdict"]["findings"] if f["severity"] != "warning"]
    assert {f["rule"] for f in between} <= {"slow-link", "slow-path", "slow-group", "undecided"}, between
    is_slow = "reject" in [*results.values(), *(f["severity"] for f in between)]
    assert (fleet["verdict"]["result"], serve.returncode) == (("reject", 1) if is_slow else ("incomplete", 3))
    assert "Soak of the network" in (work / "out/fleet/report.html").read_text()


def await_duties(nodes, term, **request):
    def duties():
        answers = [node.post("next", request) for node in nodes]
        return all(answer["term"] == term for answer in answers) and answers
    return wait_until(duties)


@pytest.mark.full("soak")
def test_the_pair_tests_get_a_new_leader_when_one_dies_or_ends_without_a_report(work):
    with Collector(work, 4, "--wait", "20s") as collector:
        nodes = [Node(collector, number) for number in range(4)]
        assert [node.upload() for node in nodes] == [201] * 4
        assert [duty["action"] for duty in await_duties(nodes, 1)] == ["lead", "serve", "serve", "serve"]
        duties = await_duties(nodes[1:], 2)
        assert [duty["action"] for duty in duties] == ["lead", "serve", "serve"]
        assert [peer["name"] for peer in duties[0]["peers"]] == ["n1", "n2", "n3"]
        assert nodes[0].post("next", {})["action"] == "finish" and nodes[0].upload(kind="fabric") == 403
        assert [duty["action"] for duty in await_duties(nodes[1:], 3, term_led=2)] == ["serve", "lead", "serve"]
