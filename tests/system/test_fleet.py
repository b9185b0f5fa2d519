"""assay fleet on folders of reports, and a campaign of pairs between hosts in network namespaces."""

import json

import pytest
from cluster import Cluster
from fleets import Signer, node_report
from helpers import assay, needs_root, needs_two_cpus, sh


def judge(work, *options):
    done = assay("fleet", work / "in", "--json", *options, cwd=work)
    assert done.returncode in (0, 1, 3), done.stderr
    fleet = json.loads(done.stdout)
    return done.returncode, fleet, {node["name"]: [f["rule"] for f in node["findings"]] for node in fleet["nodes"] if node["findings"]}


def test_outliers_drift_and_doubles_are_named_priced_listed_and_remembered(work):
    signer = Signer()
    reports = {f"n{i:02}": node_report(f"n{i:02}", 1e12 * (1 + i % 5 / 500)) for i in range(20)}
    for name, report in reports.items():
        report["inventory"].update(bios={"version": "1.0" if name == "n07" else "2.0"}, disks=[{"name": "sda", "serial": f"D-{name}"}])
    for name in ("n03", "n04"):
        reports[name]["measurements"] = reports[name]["retests"] = node_report(name, 0.85e12)["measurements"]
    reports["n08"]["inventory"]["memory_bytes"] = 2**35
    reports["n09"]["run"]["required"] = []
    reports["n11"]["inventory"]["disks"] = reports["n10"]["inventory"]["disks"]
    reports["n12"]["verdict"] = {"result": "reject", "findings": [
        {"rule": "a-later-rule", "severity": "reject", "subject": "D-n12", "message": "=1+1 <script>"}]}
    for name, report in reports.items():
        signer.write(work / "in" / name, report)
    (work / "nodes.csv").write_text("host;MAC\nn00;52:54:00:00:00:01\nn99;52:54:00:00:00:02\n")

    code, fleet, found = judge(work, "--price", "2", "--out", work / "first")
    assert code == 1 and found == {"n03": ["outlier"], "n04": ["outlier"], "n07": ["drift"], "n08": ["inventory-drift"], "n09": ["narrower"],
                                   "n10": ["duplicate-serial"], "n11": ["duplicate-serial"], "n12": ["a-later-rule"]}
    assert "compared with identical nodes" in fleet["verdict"]["scope"]
    assert fleet["rejected_cost"][0]["per_hour"] == 6
    assert (work / "first/rejects.hosts").read_text() == "n[03-04,08-12]\n"
    assert "'=1+1" in (work / "first/rejects.csv").read_text() and "<script" not in (work / "first/report.html").read_text()
    assert assay("verify", work / "first", "--key", work / "first/signer.pub").returncode == 0
    assert "3 rejected" in assay("show", work / "first").stdout
    assert assay("compare", work / "in/n00", work / "in/n01", work).returncode == 0
    assert judge(work, "--nodes", work / "nodes.csv")[2]["n99"] == ["missing"]
    (work / "names.csv").write_text("Host Name\nn99\n")
    assert judge(work, "--nodes", work / "names.csv")[2]["n99"] == ["missing"]

    sh("rm", "-r", work / "in")
    signer.write(work / "in/n20", {**node_report("n20"), "inventory": reports["n12"]["inventory"]})
    code, _, found = judge(work, "--earlier", work / "first")
    assert (code, found) == (1, {"n20": ["rejected-before"]})


def test_a_changed_report_or_a_strangers_is_not_accepted(work):
    ours = Signer()
    (work / "ours.pub").write_bytes(ours.pem)
    for name, signer in {"a": ours, "b": Signer(), "c": ours}.items():
        signer.write(work / "in" / name, node_report(name))
    assert judge(work)[0] == 0
    assert "The speed of 3 nodes was not compared" in judge(work)[1]["verdict"]["scope"]
    assert judge(work, "--key", work / "ours.pub")[::2] == (3, {"b": ["signer-unknown"]})
    (work / "in/c/report.json").write_text(json.dumps(node_report("c", 2e12)))
    assert judge(work)[::2] == (3, {"c": ["tampered"]})


def test_lost_gpus_count_a_retest_counts_and_so_does_a_hosts_verdict_from_the_pair_tests(work):
    signer = Signer()
    reports = {f"n{i}": node_report(f"n{i}") for i in range(8)}
    for name in list(reports)[1:]:
        reports[name]["inventory"]["gpus"] = [{"vendor": "NVIDIA", "device_id": "2330"}]
    reports["n1"].update(retests=reports["n1"]["measurements"], measurements=node_report("n1", 0.8e12)["measurements"])
    for name, report in reports.items():
        signer.write(work / "in" / name, report)
    host = {**reports["n2"], "fabric": {"faults": [{"kind": "no-traffic", "subject": "n2/rail0"}]}}
    group = {**node_report("group", between_only=True), "members": [{"host": "n2", "folder": "n2"}]}
    signer.write(work / "in/fabric", group, {"n2/report.json": json.dumps(host).encode()})
    assert judge(work)[::2] == (3, {"n0": ["inventory-drift", "no-like-nodes"], "n2": ["no-traffic"]})


def test_an_order_catches_a_fleet_that_is_slow_all_over(work):
    for number in range(5):
        Signer().write(work / f"in/n{number}", node_report(f"n{number}"))
    (work / "order.toml").write_text("[floors]\n'cpu.flops fp64' = '2 TFLOP/s'\n")
    assert judge(work)[0] == 0
    assert {node["result"] for node in judge(work, "--expect", work / "order.toml")[1]["nodes"]} == {"incomplete"}


@needs_root
@needs_two_cpus
def test_a_shaped_node_and_a_shaped_link_between_two_bridges_are_named(work):
    def shape(host, device, rate):
        cluster.inside(host, "tc", "qdisc", "replace", "dev", device, "root", "tbf", "rate", rate, "burst", "128k", "latency", "20ms")

    with Cluster(work, 8) as cluster:
        cluster.inside("switch", "ip", "link", "add", "name", "br1", "mtu", "9000", "up", "type", "bridge")
        cluster.inside("switch", "ip", "link", "add", "name", "up0", "mtu", "9000", "type", "veth", "peer", "name", "up1", "mtu", "9000")
        for device, bridge in {"up0": "br0", "up1": "br1", **dict.fromkeys(cluster.hosts[4:], "br1")}.items():
            cluster.inside("switch", "ip", "link", "set", device, "master", bridge, "up")
        for host in cluster.hosts:
            shape(host, "eth0", "200mbit" if host == "n3" else "400mbit")
        shape("switch", "up0", "240mbit")
        report = cluster.run("--campaign", "rounds", "--switch", "a=n1,n2,n3,n4", "--switch", "b=n5,n6,n7,n8",
                             "--only", "system.syscall,tcp.latency", seconds=2)
        assert cluster.left_behind(5) == []
    assert sorted((fault["kind"], fault["subject"]) for fault in report["fabric"]["faults"]) == [("slow-link", "a~b"), ("slow-node", "n3")]
    assert not [m for m in report["measurements"] if m["probe"] == "tcp.latency" and "n3" in m["subject"]]
    (work / "report-0").rename(work / "in")
    code, fleet, _ = judge(work)
    assert code == 1 and [node["name"] for node in fleet["nodes"] if node["result"] == "reject"] == ["n3"]
    assert "slow-link" in [finding["rule"] for finding in fleet["verdict"]["findings"]]


@needs_root
@needs_two_cpus
def test_a_host_that_dies_in_a_campaign_drops_out_and_the_rest_go_on(work):
    with Cluster(work, 4) as cluster, open(work / "n4.env", "a", buffering=1) as variables:
        variables.write(f"echo >>{work}/calls; [ $(wc -l <{work}/calls) -lt 2 ] || exit 255\n")
        for host in cluster.hosts:
            cluster.inside(host, "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "400mbit", "burst", "128k", "latency", "20ms")
        report = cluster.run("--campaign", "all-pairs", "--only", "system.syscall", seconds=1)
    assert [(fault["kind"], fault["subject"]) for fault in report["fabric"]["faults"]] == [("dropped-out", "n4")]
    assert {(0, 1), (0, 2), (1, 2)} == {tuple(sorted((test["a"], test["b"]))) for test in report["fabric"]["tests"]}


@pytest.mark.parametrize("rows, message", [
    ("a,52:54:00:00:00", "nodes.csv:2: '52:54:00:00:00' is not a MAC"), ("a,5.25400E+11", "formatted as text"),
    ("a,52:54:00:00:00:01\nb,5254.0000.0001", "is on line 2 too"), ("../a,52:54:00:00:00:01", "not a host name")])
def test_mistakes_in_a_node_list_are_named(work, rows, message):
    (work / "nodes.csv").write_text(f"name,mac\n{rows}\n")
    done = assay("fleet", work, "--nodes", work / "nodes.csv", cwd=work)
    assert done.returncode == 2 and message in done.stderr


def test_two_nodes_may_not_share_a_rails_address(work):
    (work / "nodes.csv").write_text('mac,rail\n52:54:00:00:00:01,"eth2,10.1.0.1/16"\n52:54:00:00:00:02,"eth2,10.1.0.1/16"\n')
    assert "10.1.0.1 is on line 2 too" in assay("fleet", work, "--nodes", work / "nodes.csv", cwd=work).stderr


def burnt_in(name, seconds):
    burn = {"state": "finished", "planned_seconds": seconds, "seconds": seconds, "rounds": 1, "loads": [{"probe": "burn.cpu", "subject": "node", "rounds": 1}]}
    return {**node_report(name), "burn_in": burn, "series": [{"probe": "burn.cpu"}]}


def test_half_a_slow_fleet_a_short_burn_in_an_excused_node_and_the_ends_of_a_corrupt_link_are_incomplete(work):
    def verdicts(name, reports):
        for report in reports:
            Signer().write(work / name / "in" / report["node"]["name"], report)
        return {node["name"]: node["result"] for node in judge(work / name)[1]["nodes"] if node["result"] != "accept"}

    assert verdicts("half", [node_report(f"n{i}", 1e12 if i < 4 else 5e11) for i in range(8)]) == {f"n{i}": "incomplete" for i in range(4, 8)}
    assert verdicts("short", [burnt_in(f"n{i}", 172800 if i else 600) for i in range(5)]) == {"n0": "incomplete"}
    sound = [node_report(f"n{i}") for i in range(1, 8)]
    assert verdicts("excused", [node_report("n0", 5e11, threads_used=4, threads_online=8), *sound]) == {"n0": "incomplete"}
    group = {**node_report("group", between_only=True), "members": [{"host": name} for name in ("n1", "n2")],
             "fabric": {"faults": [{"kind": "corrupt-link", "subject": "n1~n2"}]}}
    verdicts("corrupt", [*sound, group])
    assert all("corrupt-link" in judge(work / "corrupt")[2][end] for end in ("n1", "n2"))
