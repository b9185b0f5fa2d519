"""assay topology on saved files, and the cabling in reports that are judged again."""

import collections
import json

import pytest
from fabrics import Fabric, fat_tree
from fleets import Signer, compact, node_report
from helpers import SCHEMA, SHARED, assay, needs_shared
from jsonschema import validate


def topology(*arguments):
    done = assay("topology", *arguments, "--json")
    assert done.returncode in (0, 1, 3), done.stderr
    found = json.loads(done.stdout)
    worst = found["findings"][0]["severity"] if found["findings"] else "warning"
    assert done.returncode == {"warning": 0, "reject": 1, "incomplete": 3}[worst]
    return found


def faults(found):
    """Each as "severity rule one-end:port other-end:port"."""
    return sorted(" ".join([f["severity"], f["rule"], *(f"{end['name']}:{end['port']}" for end in f["ends"])]) for f in found["findings"])


def small():
    return fat_tree(hosts=8, rails=4, group=4, spines=2, parallel=2)


def faults_of(work, fabric, *options):
    return faults(topology(fabric.save(work / "fabric.txt"), *options))


def test_two_swapped_rails_a_narrow_link_and_a_pulled_uplink_are_named_by_both_ends(work):
    fabric = small()
    assert faults_of(work, fabric) == []
    fabric.swap("gpu02 mlx5_0", 1, "gpu02 mlx5_3", 1)
    fabric.slow("gpu07 mlx5_1", 1, "1xEDR")
    fabric.slow("leaf1-2", 5, "4xFDR")
    fabric.pull("leaf2-3", 7)
    found = topology(fabric.save(work / "fabric.txt"))
    assert faults(found) == [
        "incomplete missing-uplink leaf2-3:7 spine2:15", "incomplete wrong-leaf gpu02 mlx5_0:1 leaf1-3:2", "incomplete wrong-leaf gpu02 mlx5_3:1 leaf1-0:2",
        "reject link-degraded gpu07 mlx5_1:1 leaf2-1:3", "reject link-degraded leaf1-2:5 spine1:5"]
    for finding in found["findings"]:
        assert all(end["guid"] == fabric.guid(end["name"]) and f"{end['name']} port {end['port']} ({end['guid']})" in finding["message"] for end in finding["ends"])
    validate(found, {**SCHEMA["$defs"]["cabling"], "$defs": SCHEMA["$defs"]})
    assert max(map(len, assay("topology", work / "fabric.txt").stdout.splitlines())) <= 100
    assert faults(topology(work / "fabric.txt", "--hosts", "gpu[01-04]")) == [
        "incomplete wrong-leaf gpu02 mlx5_0:1 leaf1-3:2", "incomplete wrong-leaf gpu02 mlx5_3:1 leaf1-0:2", "reject link-degraded leaf1-2:5 spine1:5"]


def with_managers_on_a_spine():
    fabric = small()
    fabric.add("ufm mlx5_0")
    fabric.link("ufm mlx5_0", 1, "spine1", 40)
    return fabric


def with_a_group_switched_off():
    fabric = small()
    for name in [name for name in fabric.nodes if name[:5] in ("gpu05", "gpu06", "gpu07", "gpu08")]:
        fabric.pull(name, 1)
        del fabric.nodes[name]
    return fabric


def with_slower_storage_ports():
    fabric = small()
    fabric.add("storage", switch=True)
    for number in range(1, 9):
        fabric.add(f"gpu0{number} mlx5_9")
        fabric.link(f"gpu0{number} mlx5_9", 1, "storage", number, "4xFDR")
    return fabric


def filled_port_by_port():
    """Not rail-optimised: a leaf has 7 ports for hosts of 2, so the fourth host is on two leaves."""
    fabric = Fabric()
    for name in ("leaf0", "leaf1", "spine"):
        fabric.add(name, switch=True)
    for port in range(14):
        fabric.add(f"n{port // 2} mlx5_{port % 2}")
        fabric.link(f"n{port // 2} mlx5_{port % 2}", 1, f"leaf{port // 7}", port % 7 + 1)
    for leaf in (0, 1):
        fabric.link(f"leaf{leaf}", 20, "spine", leaf + 1)
    return fabric


def with_no_names():
    fabric = small()
    fabric.nodes = {name: (switch, guid, "Quantum Mellanox Technologies" if switch else "assay " + name[-6:]) for name, (switch, guid, _) in fabric.nodes.items()}
    return fabric


@pytest.mark.parametrize("make, levels", [
    (with_managers_on_a_spine, [8, 2]), (with_a_group_switched_off, [8, 2]), (with_slower_storage_ports, [9, 2]), (filled_port_by_port, [2, 1]),
    (with_no_names, [8, 2]), (lambda: fat_tree(hosts=9, rails=2, group=4, spines=2, parallel=1), [6, 2]),
    (lambda: fat_tree(hosts=16, rails=2, group=4, spines=2, parallel=1, pod=2, cores=2), [8, 4, 4])])
def test_a_healthy_fabric_of_another_shape_has_no_finding(work, make, levels):
    found = topology(make().save(work / "fabric.txt"))
    assert found["findings"] == [] and list(collections.Counter(switch["level"] for switch in found["switches"]).values()) == levels
    assert len({switch["name"] for switch in found["switches"]}) == sum(levels)


def test_faults_that_may_be_by_design_do_not_reject(work):
    fabric = small()
    for rail in range(4):
        fabric.slow(f"gpu01 mlx5_{rail}", 1, "2xEDR")
    fabric.swap("gpu03 mlx5_2", 1, "gpu08 mlx5_2", 1)
    fabric.pull("gpu06 mlx5_1", 1)
    assert collections.Counter(" ".join(fault.split()[:2]) for fault in faults_of(work, fabric)) == {
        "incomplete link-degraded": 4, "warning wrong-leaf": 2, "warning missing-rail": 1}


def test_a_cable_between_a_spine_and_the_core_is_missed_and_only_warns_a_group(work):
    fabric = fat_tree(hosts=24, rails=2, group=4, spines=2, parallel=1, pod=2, cores=2)
    fabric.pull("spine3", 6)
    assert faults_of(work, fabric) == ["incomplete missing-uplink spine3:6 core2:2"]
    assert faults_of(work, fabric, "--hosts", "gpu01") == ["warning missing-uplink spine3:6 core2:2"]


def test_a_fabric_is_compared_with_the_plan_that_was_saved_from_it(work):
    fabric = small()
    (work / "plan.csv").write_text(assay("topology", fabric.save(work / "fabric.txt"), "--format", "csv").stdout)
    assert faults_of(work, fabric, "--cabling-plan", work / "plan.csv") == []
    fabric.swap("gpu02 mlx5_0", 1, "gpu02 mlx5_3", 1)
    fabric.swap("gpu05 mlx5_1", 1, "gpu06 mlx5_1", 1)
    fabric.pull("leaf2-3", 7)
    fabric.pull("gpu08 mlx5_2", 1)
    fabric.link("leaf1-0", 30, "spine1", 30)
    assert faults_of(work, fabric, "--cabling-plan", work / "plan.csv") == [
        "incomplete cable-misplaced gpu02 mlx5_0:1 leaf1-3:2", "incomplete cable-misplaced gpu02 mlx5_3:1 leaf1-0:2",
        "incomplete cable-missing gpu08:mlx5_2:1 leaf2-2:4", "incomplete cable-missing leaf2-3:7 spine2:15",
        "warning cable-misplaced gpu05 mlx5_1:1 leaf2-1:2", "warning cable-misplaced gpu06 mlx5_1:1 leaf2-1:1", "warning cable-unplanned leaf1-0:30 spine1:30"]


def test_a_plan_overrules_the_peers_and_a_host_outside_the_group_may_be_off(work):
    fabric = small()
    fabric.swap("gpu02 mlx5_0", 1, "gpu02 mlx5_3", 1)
    fabric.pull("leaf1-1", 5)
    plan = assay("topology", fabric.save(work / "fabric.txt"), "--format", "csv").stdout
    (work / "plan.csv").write_text(plan + "gpu09,mlx5_0,leaf1-0,9,,,\nleaf1-0,10,spine3,9,,,\n")
    assert faults_of(work, fabric, "--cabling-plan", work / "plan.csv", "--hosts", "gpu[01-08]") == ["incomplete cable-missing leaf1-0:10 spine3:9"]


@pytest.mark.parametrize("header, row", [
    ("Host;Port;Switch;Port", "GPU0{0}.example;mlx5_0/1;LEAF1_0;P0{1}"), ("side_a_device,side_a_name,side_b_device,side_b_name", "leaf1-0,{1}.0,gpu0{0},mlx5_0"),
    ("Source Device,Source Port,Destination Device,Destination Port,Label", "gpu0{0} mlx5_0,1,MF0;leaf1-0:MSB7800/U1,{1},C{0}")])
def test_a_plan_is_read_in_the_words_that_people_use(work, header, row):
    for ports, wanted in [((1, 2, 3, 4), 0), ((2, 1, 3, 4), 2)]:
        (work / "plan.csv").write_text("\n".join([header, *(row.format(host, port) for host, port in enumerate(ports, 1))]))
        assert [fault.split()[1] for fault in faults_of(work, small(), "--cabling-plan", work / "plan.csv")] == ["cable-misplaced"] * wanted


@pytest.mark.parametrize("text, message", [
    ("from,from port,to,to port\na,1,s,1\nb,1,s,1\n", "plan.csv:3: s port 1 has another cable on line 2"), ("from,to\na,\n", "plan.csv:2: this cable lacks"),
    ("from,to,port x\na,s,1\n", "which end the column 'port x'"), ("x,y\n1,2\n", "from, from port, to and to port"), ("from,to\n", "lists no cable")])
def test_a_plan_that_cannot_be_used_is_refused(work, text, message):
    (work / "plan.csv").write_text(text)
    done = assay("topology", small().save(work / "fabric.txt"), "--cabling-plan", work / "plan.csv")
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("text, message", [
    ("hello\n", "in.txt: lists no link"), ('Switch 8 "S-01" # "a"\n[1] "H-zz"[1]\n', "in.txt:2: this line is not as ibnetdiscover"),
    ('Ca 1 "H-01" # "a"\ndevid=0x1\n>Ca 1 "H-02" # "b"\n[1] "S-03"[1]\n', "in.txt:4: this line is not as ibnetdiscover"),
    ("SwitchName=a Nodes=n[1-\n", "in.txt:1: 'n[1-' has no closing"), ("SwitchName=a Nodes=n1\nSwitchName=b Switches=a,c\n", "in.txt:2: no line defines the switch c")])
def test_a_file_that_cannot_be_read_is_refused(work, text, message):
    (work / "in.txt").write_text(text)
    done = assay("topology", work / "in.txt")
    assert done.returncode == 2 and message in done.stderr


def test_a_capture_that_is_cut_short_says_so_and_misses_no_link(work):
    text = small().text()
    (work / "cut.txt").write_text(text[:text.index("[7]\t", text.index('# "MF0;leaf2-2:MSB7800/U1" enh'))])
    assert faults(topology(work / "cut.txt")) == ["warning cabling-unread"]


def test_a_written_topology_conf_has_one_leaf_for_each_host_and_is_never_overwritten(work):
    fabric = fat_tree(hosts=16, rails=2, group=4, spines=2, parallel=1, pod=2, cores=2)
    fabric.swap("gpu02 mlx5_0", 1, "gpu02 mlx5_1", 1)
    command = ["topology", fabric.save(work / "fabric.txt"), "--write-topology-conf", work / "topology.conf"]
    assert assay(*command).returncode == 3 and assay(*command).returncode == 2
    assert (work / "topology.conf").read_text().splitlines()[2:] == [
        "SwitchName=leaf1-0 Nodes=gpu[01-04]", "SwitchName=leaf2-0 Nodes=gpu[05-08]", "SwitchName=leaf3-0 Nodes=gpu[09-12]", "SwitchName=leaf4-0 Nodes=gpu[13-16]",
        "SwitchName=level2-1 Switches=leaf1-0,leaf2-0", "SwitchName=level2-2 Switches=leaf3-0,leaf4-0", "SwitchName=level3-1 Switches=level2-1,level2-2"]
    assert [switch["level"] for switch in topology(work / "topology.conf")["switches"]] == [1, 1, 1, 1, 2, 2, 3]


@needs_shared
@pytest.mark.parametrize("file", ["ndr-dgx", "sdr-small", "ports-excerpt"])
def test_real_ibnetdiscover_output_gives_its_facts(file):
    name = f"fabric/ibnetdiscover/{file}.txt"
    facts = {row[1]: row[2] for row in (line.split("\t") for line in (SHARED / "FACTS.tsv").read_text().splitlines()) if row[0] == name}
    found = topology(SHARED / name)
    switches = {switch["guid"] for switch in found["switches"]}
    read = {"switches": len(switches), "adapters": len(found["adapters"]), "links": len(found["links"]), "unconnected_ports": len(found["unconnected"]),
            "of_which_aggregation_nodes": sum(adapter["kind"] == "aggregation-node" for adapter in found["adapters"]),
            "links_by_width_rate": dict(collections.Counter(f"{link['width']}x{link['speed']}" for link in found["links"])),
            "switch_to_switch_links": sum(link["a"]["guid"] in switches for link in found["links"]), "links_listed_from_one_end_only": int(found["partial"])}
    assert facts and facts == {key: str(read[key]) for key in facts}


@needs_shared
def test_the_faults_of_a_real_fabric_are_found():
    found = topology(SHARED / "fabric/ibnetdiscover/ndr-dgx.txt")
    assert [fault for fault in faults(found) if "missing-uplink" not in fault] == [
        "incomplete wrong-leaf b08-p1-dgx-08-c01 HCA-5:1 B09-P1-IBLEAF-04-08:1", "incomplete wrong-leaf b08-p1-dgx-08-c01 HCA-6:1 B09-P1-IBLEAF-03-08:1"]
    # 31 leaves and 9 spines, with two cables between each leaf and each spine.
    missing = [finding["ends"] for finding in found["findings"] if finding["rule"] == "missing-uplink"]
    assert sum(len(leaf["port"].split(",")) for leaf, _ in missing) == 31 * 9 * 2 - 532 and all(end["port"] for ends in missing for end in ends)


@needs_shared
@pytest.mark.parametrize("file, switches, hosts", [("azure-tree.conf", 6, 16), ("azure-block.conf", 4, 72)])
def test_a_real_topology_conf_is_read(file, switches, hosts):
    found = topology(SHARED / "fabric/topology-conf" / file)
    assert (len(found["switches"]), len(found["adapters"]), found["findings"]) == (switches, hosts, [])


@needs_shared
def test_real_lldpctl_output_is_read():
    found = topology(SHARED / "fabric/lldpctl/cumulus.txt", SHARED / "fabric/lldpctl/qfx.txt")
    assert [(link["a"]["name"], link["b"]["name"], link["b"]["port"]) for link in found["links"]] == [
        ("cumulus eno1", "toto-chassis.dc42", "swp46"), ("cumulus eno2d1", "e4:f0:04:b6:4e:32", "swp46"),
        ("qfx eth0", "sw-filer-f06.dc42", "xe-0/0/1"), ("qfx eth1", "sw-filer-f05.dc42", "xe-0/0/1")]


def judge_fleet(work):
    return json.loads(assay("fleet", work / "in", "--out", work / "fleet", "--json").stdout)


def test_a_slow_port_and_a_slow_link_are_reported_with_their_cables(work):
    fabric = fat_tree(hosts=8, rails=2, group=4, spines=2, parallel=1)
    fabric.slow("leaf2-1", 6, "1xEDR")
    names = [f"gpu0{number}" for number in range(1, 9)]
    survey = [(0, 1), (2, 3), (4, 5), (6, 7)]
    rounds = [("survey", survey), ("retest", [(0, 2)]), ("retest", [(1, 2)]), ("retest", [(2, 3)]), ("retest", [(0, 3)])] + [("alone", [(0, 4)])] * 3
    tests = [{"round": number, "a": a, "b": b, "rates": [12e9, 3e9 if 2 in (a, b) or kind == "alone" else 12e9]}
             for number, (kind, pairs) in enumerate(rounds) for a, b in pairs]
    campaign = {"transport": "rdma", "hosts": [{"name": name, "leaf": f"leaf{1 + i // 4}-0"} for i, name in enumerate(names)],
                "rails": [{"name": "mlx5_0:1"}, {"name": "mlx5_1:1"}], "rounds": [kind for kind, _ in rounds], "tests": tests}
    group = {**node_report("group"), "members": [{"host": name, "folder": name} for name in names], "fabric": campaign, "cabling": topology(fabric.save(work / "f.txt"))}
    Signer().write(work / "in", group, {f"{name}/report.json": compact(node_report(name)) for name in names})
    fleet = judge_fleet(work)
    (port,) = (finding for node in fleet["nodes"] for finding in node["findings"] if finding["rule"] == "slow-port")
    assert port["message"].endswith(f"Its cable runs from gpu03 mlx5_1 port 1 ({fabric.guid('gpu03 mlx5_1')}) to leaf1-1 port 3 ({fabric.guid('leaf1-1')})")
    by_rule = {finding["rule"]: finding["message"] for finding in fleet["verdict"]["findings"]}
    assert f"likely cable runs from leaf2-1 port 6 ({fabric.guid('leaf2-1')}) to spine2 port 4 ({fabric.guid('spine2')})" in by_rule["slow-link"]
    assert "link-degraded" in by_rule and 'data-chart="cabling"' in (work / "fleet/report.html").read_text()


def test_flow_control_and_light_are_compared_across_a_fleet(work):
    for number in range(6):
        report = node_report(f"n{number}")
        report["inventory"]["rdma_ports"] = [{"device": "mlx5_0", "state": "ACTIVE", "link_layer": "Ethernet", "interface": "eth0"}]
        light = [1e-4 if number == 4 else 6e-4 + 4e-5 * number, 7e-4, 0, 0]
        report["health"] = {"ports": [{"name": "eth0", "linked": True, "flow_control": {"pfc": "off" if number == 2 else "priority 3"},
                                       "transceiver": {"part_number": "Q-SR4", "serial": f"Q{number}", "rx_watts": light}}]}
        Signer().write(work / f"in/n{number}", report)
    found = {node["name"]: (node["result"], *(f"{f['rule']} {f['subject']}" for f in node["findings"])) for node in judge_fleet(work)["nodes"] if node["findings"]}
    assert found == {"n2": ("incomplete", "flow-control-drift mlx5_0:1"), "n4": ("accept", "weak-light mlx5_0:1")}
