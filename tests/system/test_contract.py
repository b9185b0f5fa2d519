"""A fleet against an order for the whole cluster, from made-up reports."""

import hashlib
import json
import time

import pytest
from contracts import by_scale, write_group
from fleets import Collector, Node, Signer, node_report
from helpers import assay, assay_json, findings

pytestmark = pytest.mark.measures

HOSTS = [f"n{number}" for number in range(8)]
SCALES = "[floors]\n" + "".join(f'"nccl.allreduce bus-bandwidth hosts={hosts}" = "300 GB/s"\n' for hosts in (2, 4, 8))
KINDS = """[cpu]
cores = 8
[kinds.large]
nodes = 2
[kinds.large.memory]
size = "256 GB"
[kinds.small]
nodes = 3
may-be-out = 1
[kinds.small.memory]
size = "64 GB"
"""


def node(name, cores=8, gibibytes=64, **run):
    report = node_report(name, **run)
    report["inventory"].update(memory_bytes=gibibytes * 2**30)
    report["inventory"]["cpu"].update(cores=cores, threads=cores, packages=1)
    report["baselines"][0]["part"] = f"cpu {cores} x made-up cpu"
    return report


def write(work, reports):
    for report in reports:
        Signer().write(work / "in" / report["node"]["name"], report)


def judge(work, order=None):
    (work / "order.toml").write_text(order or "")
    done = assay("fleet", work / "in", "--json", *(["--expect", work / "order.toml"] if order else []), cwd=work)
    fleet = json.loads(done.stdout)
    assert done.returncode == {"accept": 0, "reject": 1, "incomplete": 3}[fleet["verdict"]["result"]]
    return fleet


def terms(fleet):
    return {term["what"]: (term["measured"], term["met"]) for term in fleet["contract"]["terms"]}


def results(fleet):
    return {node["name"]: node["result"] for node in fleet["nodes"] if node["result"] != "accept"}


@pytest.mark.parametrize("good, bad, unfinished, result", [
    (6, 0, 0, "accept"), (4, 2, 0, "accept"), (4, 0, 0, "accept"), (3, 3, 0, "reject"), (3, 2, 1, "incomplete"), (3, 0, 0, "incomplete"),
    (4, 3, 0, "accept"), (3, 3, 1, "incomplete")])
def test_the_count_of_accepted_nodes_decides(work, good, bad, unfinished, result):
    write(work, [node(f"good{i}") for i in range(good)] + [node(f"bad{i}", cores=4, labels={"class": "b"}) for i in range(bad)]
          + [node(f"late{i}", interrupted=True) for i in range(unfinished)])
    order = 'name = "Six"\n[cluster]\nnodes = 6\nmay-be-out = 2\n[cpu]\ncores = 8\n'
    fleet = judge(work, order)
    assert fleet["verdict"]["result"] == result and len(results(fleet)) == bad + unfinished
    assert (fleet["contract"]["name"], fleet["contract"]["sha256"]) == ("Six", hashlib.sha256(order.encode()).hexdigest())
    assert terms(fleet)["nodes"] == (f"{good} accepted", {"accept": "yes", "reject": "no", "incomplete": "cannot-tell"}[result])
    assert terms(fleet)["cpu"] == (("cores 4 or 8", "no") if bad and result != "accept" else ("cores 8", "yes"))
    assert bool(findings(fleet, "nodes-out")) == (result == "accept" and bad > 0)


def test_nodes_with_the_same_finding_share_a_row(work):
    write(work, [node(name) for name in HOSTS])
    (work / "order.toml").write_text('burn-in = "48h"\n')
    said = assay("fleet", work / "in", "--expect", "order.toml", cwd=work).stdout
    (row,) = [line.split() for line in said.splitlines() if "order-unmeasured" in line]
    assert row[:5] == ["n[0-7]", "incomplete", "order-unmeasured", "8", "nodes"]


def test_without_a_count_one_bad_node_rejects(work):
    write(work, [node("good"), node("bad", cores=4)])
    assert judge(work, "[cpu]\ncores = 8\n")["verdict"]["result"] == "reject"


def test_a_faulty_node_does_not_pass_as_a_smaller_kind(work):
    write(work, [node("big1", gibibytes=256), node("big2", gibibytes=224), node("s1"), node("s2")])
    fleet = judge(work, KINDS)
    assert results(fleet) == {"big2": "reject"} and fleet["verdict"]["result"] == "reject"
    assert [terms(fleet)[f"nodes of kind {kind}"] for kind in ("large", "small")] == [("1 accepted", "no"), ("2 accepted", "yes")]
    assert terms(fleet)["small: memory"] == ("size 64.0 GiB", "yes") and terms(fleet)["cpu"] == ("cores 8", "yes")


def test_a_class_or_a_name_says_which_kind_a_node_is(work):
    write(work, [node("a", labels={"class": "Large"}), node("big7"), node("c")])
    assert results(judge(work, KINDS.replace("nodes = 2", 'nodes = 2\nnames = ["big*"]'))) == {"a": "reject", "big7": "reject"}


def test_a_node_that_was_checked_against_another_order_is_not_counted(work):
    reports = [node(name) for name in HOSTS[:3]]
    for report, digest in zip(reports, "aab"):
        report["order"] = {"name": "Three", "sha256": digest * 64, "nodes": 3, "may_be_out": 0}
    write(work, reports)
    fleet = judge(work)
    assert results(fleet) == {"n2": "incomplete"} and fleet["verdict"]["result"] == "incomplete"


def test_a_miss_between_hosts_names_its_scale_and_its_sets_and_no_node(work):
    write(work, [node(name) for name in HOSTS])
    write_group(Signer(), work / "in/fabric", HOSTS, by_scale(HOSTS, {2: 390e9, 4: lambda some: 200e9 if "n5" in some else 380e9, 8: 310e9}))
    fleet = judge(work, SCALES)
    (miss,) = findings(fleet, "below-floor")
    assert (fleet["verdict"]["result"], results(fleet), miss["subject"]) == ("reject", {}, "group:4-hosts")
    assert miss["message"].startswith("At 4 hosts, in 1 of 2 sets (n4,n5,n6,n7), nccl.allreduce")
    assert list(terms(fleet).values()) == [("390 GB/s", "yes"), ("200 GB/s", "no"), ("310 GB/s", "yes")]
    assert [list(point.values()) for point in fleet["scales"][0]["points"]] == [[2, 4, 390e9, 390e9, 300e9], [4, 2, 200e9, 380e9, 300e9], [8, 1, 310e9, 310e9, 300e9]]
    assert 'data-chart="scale"' in next(work.glob("assay-fleet-*/report.html")).read_text()


@pytest.mark.parametrize("hosts, out, result", [(8, 0, "accept"), (7, 1, "accept"), (7, 0, "incomplete"), (6, 1, "incomplete"), (0, 1, "incomplete")])
def test_the_largest_scale_may_lack_only_the_nodes_that_may_be_out(work, hosts, out, result):
    write(work, [node(name) for name in HOSTS])
    if hosts:
        write_group(Signer(), work / "in/fabric", HOSTS[:hosts], by_scale(HOSTS[:hosts], {hosts: 350e9}))
    fleet = judge(work, f'[cluster]\nnodes = 8\nmay-be-out = {out}\n[floors]\n"nccl.allreduce bus-bandwidth hosts=8" = "300 GB/s"\n')
    assert fleet["verdict"]["result"] == result and results(fleet) == {}
    assert list(terms(fleet).values())[1][0] == ("not measured" if result != "accept" else "350 GB/s" + " at 7 hosts" * out)


def test_nccls_own_choice_of_algorithm_does_not_stand_in_for_the_ring(work):
    write(work, [node(name) for name in HOSTS])
    (whole,) = by_scale(HOSTS, {8: 470e9})
    write_group(Signer(), work / "in/fabric", HOSTS, [{**whole, "subject": "node", "params": {"bytes": 2**33}, "details": {"hosts": 8}}])
    order = '[floors]\n"nccl.allreduce bus-bandwidth hosts=8{}" = "300 GB/s"\n'
    assert [judge(work, order.format(more))["verdict"]["result"] for more in ("", " algorithm=auto")] == ["incomplete", "accept"]


def link(host, rate):
    return [{"probe": "tcp.bandwidth", "metric": "one-way", "subject": f"{host}>other", "unit": "B/s", "value": rate, "samples": [rate] * 6, "headline": True}]


def test_a_floor_for_links_must_be_met_by_every_node(work):
    write(work, [node(name) for name in HOSTS[:3]])
    write_group(Signer(), work / "in/fabric", HOSTS[:2], [], lambda host: link(host, 1e9 if host == "n0" else 9e9))
    fleet = judge(work, '[cluster]\nnodes = 3\n[floors]\n"tcp.bandwidth one-way subject=*>*" = "5 GB/s"\n')
    assert results(fleet) == {"n0": "reject", "n2": "incomplete"}


def test_a_floor_for_a_table_of_ports_applies_to_their_links(work):
    def with_port(report, subject):
        report["inventory"]["rdma_ports"] = [{"device": "mlx5_0", "state": "ACTIVE"}]
        report["measurements"] += [{**link("", 48e9)[0], "probe": "rdma.verbs", "metric": "write-bandwidth", "subject": subject}]
        return report

    write(work, [with_port(node("n0"), "mlx5_0:1")])
    host = with_port(node("n0", between_only=True), "n0>n1/mlx5_0:1")
    Signer().write(work / "in/fabric", {**node("group", between_only=True), "members": [{"host": "n0", "folder": "n0"}]}, {"n0/report.json": json.dumps(host).encode()})
    fleet = judge(work, '[rdma-ports.compute]\ncount = 1\n[floors]\n"rdma.verbs write-bandwidth subject=compute" = "380 Gb/s"\n')
    assert fleet["verdict"]["result"] == "accept", fleet["nodes"]


def test_an_order_is_written_from_a_fleet_and_that_fleet_meets_it(work):
    write(work, [node(name, gibibytes=256 if name < "n2" else 64, labels={"class": str(name < "n2")}, flops=1e12 + 1e9 * int(name[1])) for name in HOSTS])
    write_group(Signer(), work / "in/fabric", HOSTS, by_scale(HOSTS, {2: 390e9, 8: 300e9}), lambda host: link(host, 9e9))
    order = assay_json("expect", work / "in")
    assert (order["nodes"], [(kind["nodes"], kind["names"][0]) for kind in order["kinds"]]) == (8, [(2, "n0"), (6, "n2")])
    assert [(floor["params"]["hosts"], floor["value"]) for floor in order["floors"]] == [("2", 351e9), ("8", 270e9)]
    assert [floor["value"] for floor in order["kinds"][0]["floors"]] == [900e9, 8.1e9]
    fleet = judge(work, assay("expect", work / "in").stdout)
    assert fleet["verdict"]["result"] == "accept" and {met for _, met in terms(fleet).values()} == {"yes"}
    again = assay_json("expect", next(work.glob("assay-fleet-*")))
    assert (again["kinds"], again["floors"]) == (order["kinds"], order["floors"])


def test_a_node_that_its_fleet_did_not_accept_sets_no_floor(work):
    write(work, [node(name, flops=5e11 if name == "n3" else 1e12) for name in HOSTS])
    assert list(results(judge(work))) == ["n3"]
    order = assay_json("expect", next(work.glob("assay-fleet-*")))
    assert (order["nodes"], order["floors"][0]["value"]) == (7, 900e9)


def test_an_unhealthy_node_sets_no_floor(work):
    write(work, [node("n0"), node("n1"), node("n2", flops=1e10, interrupted=True)])
    done = assay("expect", work / "in", "--json")
    assert json.loads(done.stdout)["floors"][0]["value"] == 900e9 and "leaves out 1 node" in done.stderr


@pytest.mark.parametrize("rate, status", [(350e9, 0), (250e9, 1)])
def test_serve_gives_the_order_to_the_tests_between_hosts_and_judges_by_it(work, rate, status):
    (work / "order.toml").write_text('probes = ["cpu.flops"]\n[cluster]\nnodes = 2\n[floors]\n"nccl.allreduce bus-bandwidth hosts=2" = "300 GB/s"\n')
    (work / "run.toml").write_text('expect = "order.toml"\n')
    with pytest.raises(AssertionError, match="leave out --no-fabric"):
        Collector(work, 2, "--config", work / "run.toml", "--no-fabric")
    floor = {"probe": "nccl.allreduce", "metric": "bus-bandwidth", "params": {"hosts": "2", "algorithm": "ring"}, "value": 300e9, "unit": "B/s", "place": "order.toml:5"}
    order = {"name": "order.toml", "sha256": "a" * 64, "nodes": 2, "may_be_out": 0, "floors": [floor]}
    with Collector(work, 2, "--config", work / "run.toml") as collector:
        nodes = [Node(collector, number) for number in range(2)]
        for one in nodes:
            one.report["order"] = order
            assert one.upload() == 201
        while (duty := nodes[0].post("next", {}))["action"] == "wait":
            time.sleep(0.1)
        assert "expect=expect/order.toml" in duty["settings"] and "expect/order.toml" in nodes[0].orders["files"]
        own = {key: nodes[0].report["run"][key] for key in ("nonce", "labels")}
        assert nodes[0].upload(write_group(nodes[0].signer, None, HOSTS[:2], by_scale(HOSTS[:2], {2: rate}), order=order, **own), "fabric") == 201
        assert collector.process.wait(60) == status
    assert results(json.loads((work / "serve.json").read_text())) == {}
