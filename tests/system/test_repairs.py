"""A fleet through rounds of repairs, to its certificate."""

import csv
import datetime
import json
import re
import shutil
import tarfile
from xml.etree import ElementTree

import pytest
from fleets import Collector, Node, Signer, compact, node_report
from helpers import NO_NETWORK, TOP, assay, assay_json, sh
from manual import block, follow
from repairs import Rack, Server, new_gpu

pytestmark = pytest.mark.measures
SLOW = {"odd-gpu", "outlier"}
ORDER = """name = "16 x 8 H100"
[cluster]
nodes = 16
[gpus]
count = 8
model = "H100 SXM"
[floors]
"gpu.gemm bf16" = "600 TFLOP/s"
"""


def sheet(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def break_five(servers):
    servers["gpu03"].gpus[2]["speed"] = 0.8
    servers["gpu05"].gpus[7]["health"] = {"remap_failed": True}
    servers["gpu08"].gpus[0]["speed"] = 0.88
    servers["gpu11"].plant("DIMM2")
    servers["gpu12"].plant()


def test_sixteen_nodes_go_through_two_rounds_of_repairs_to_a_certificate_that_verifies_offline(work):
    rack = Rack(work, 16)
    (work / "order.toml").write_text(ORDER)
    for party in ("buyer", "provider"):
        assay_json("keygen", "--out", work / party)
    flags = ["--expect", "order.toml", "--sign", "buyer.key"]
    break_five(rack)
    rack.test(*list(rack.servers)[:-1])
    rack.judge(*flags)
    bad = rack["gpu03"].gpus[2]
    tickets = sheet(rack.out / "rejects.csv")
    assert [(row["node"], row["severity"]) for row in tickets] == [(f"gpu{n:02}", "reject") for n in (3, 5, 8, 11, 12)] + [("gpu16", "incomplete")]
    assert {key: tickets[0][key] for key in ("serial", "slot", "Rack", "Unit", "Asset tag")} == {
        "serial": bad["serial"], "slot": "0000:3b:00.0", "Rack": "R1", "Unit": "18", "Asset tag": "A-7002"}
    assert set(tickets[0]["rule"].split()) == SLOW | {"below-floor"}
    assert (rack.out / "rejects.hosts").read_text() == "gpu[03,05,08,11-12,16]\n"
    with tarfile.open(rack.out / tickets[0]["evidence file"]) as pack:
        pack.extractall(work / "vendor")
    assert bad["serial"] in (work / "vendor/tickets/gpu03.txt").read_text()
    assert assay("verify", work / "vendor/reports/1/gpu03", "--key", work / "operator.pub").returncode == 0

    # The vendor moves one bad GPU to the node that was missing, and only retries another node.
    for name, slot in (("gpu03", 2), ("gpu05", 7)):
        rack.record(name, rack[name].gpus[slot]["serial"], "replaced")
        rack[name].gpus[slot] = new_gpu()
    bad["speed"] = rack["gpu08"].gpus[0]["speed"] = 1
    rack["gpu16"].gpus[4] = bad
    rack.record("gpu11", rack["gpu11"].memory[2], "replaced")
    rack.record("gpu12", "", "repaired")
    rack["gpu11"].memory[2] = "0BADCAFE"
    rack["gpu11"].findings = rack["gpu12"].findings = []
    rack.test("gpu03", "gpu05", "gpu08", "gpu11", "gpu12", "gpu16")
    found = rack.judge(*flags)
    assert set(found) == {"", "gpu08", "gpu16"} and "no-repair" in found["gpu08"] and found["gpu16"] == {"rejected-before"}
    assert "Certificate of acceptance" not in (rack.out / "report.html").read_text()

    rack.record("gpu08", rack["gpu08"].gpus[0]["uuid"], "repaired")
    rack.record("gpu16", bad["serial"], "replaced")
    rack["gpu16"].gpus[4] = new_gpu()
    rack.test("gpu08", "gpu16")
    assert rack.judge(*flags) == {} and rack.fleet["verdict"]["result"] == "accept"
    assert [attempt["result"] for attempt in rack.fleet["nodes"][15]["history"]] == ["incomplete", "reject", "accept"]
    assert [row["round"] for row in rack.fleet["repairs"]] == [2, 2, 2, 2, 3, 3]
    assert rack.fleet["repairs"][0]["new_part"] == rack["gpu03"].gpus[2]["serial"]
    assert {row["serial"] for row in sheet(rack.out / "assets.csv") if row["kind"] == "gpu"} == {
        gpu["serial"] for server in rack.servers.values() for gpu in server.gpus}
    page = (rack.out / "report.html").read_text()
    assert "Certificate of acceptance" in page and sh("sha256sum", work / "order.toml").stdout[:64] in page

    # It stands alone: the rounds are gone, and there is no network.
    certificate = rack.out.rename(work / "certificate")
    for folder in rack.rounds:
        shutil.rmtree(folder)

    def verify(folder):
        return assay("verify", folder, "--key", "buyer.pub", "--key", "provider.pub", "--all-keys", cwd=work, under=NO_NETWORK)

    assert verify(certificate).returncode == 3
    provider = assay_json("sign", certificate, "--key", work / "provider.key")["fingerprint"]
    assert verify(certificate).returncode == 0 and "the 23 reports" in " ".join(verify(certificate).stdout.split())
    assert provider in assay("show", certificate).stdout and assay("judge", certificate).returncode == 0
    for report in (certificate / entry["folder"] for entry in rack.fleet["reports"]):
        report.rename(work / "aside")
        assert verify(certificate).returncode == 1
        shutil.copytree(certificate / ("reports/1/gpu02" if report.name == "gpu01" else "reports/1/gpu01"), report)
        assert verify(certificate).returncode == 1
        shutil.rmtree(report)
        (work / "aside").rename(report)
    shutil.rmtree(certificate / "reports/1/gpu03")
    assert assay("judge", certificate).returncode == 1 and assay("sign", certificate, "--key", work / "provider.key").returncode == 2
    files = {str(file.relative_to(certificate)): file.read_bytes() for file in certificate.rglob("*") if file.is_file()}
    forger = Signer()
    forger.write(work / "forged", {}, {name: data for name, data in files.items() if name not in ("signer.pub", "report.dsse.json")})
    assert "is not the report that" in " ".join(assay("verify", work / "forged").stdout.split())


@pytest.fixture
def rack(work):
    """After a first round in which a GPU of gpu01 was slow. It runs well from then on, as a marginal part may."""
    rack = Rack(work, 5, gpus=2)
    rack.bad = rack["gpu01"].gpus[0]
    rack.bad["speed"] = 0.8
    rack.test()
    rack.bad["speed"] = 1
    return rack


@pytest.mark.parametrize("part, action, day, why", [
    ("bad", "repaired", 3, "before the failed test"), ("bad", "repaired", 12, "after the retest"), ("bad", "replaced", 7, "still there"),
    ("good", "repaired", 7, "No repair of it"), ("", "repaired", 7, "No repair of it"), ("FAN-1", "replaced", 7, "No repair of it")])
def test_a_row_that_does_not_fit_clears_nothing(rack, part, action, day, why):
    rack.record("gpu01", {"bad": rack.bad["serial"], "good": rack["gpu01"].gpus[1]["serial"]}.get(part, part), action, day)
    rack.test("gpu01")
    assert rack.judge()["gpu01"] >= SLOW | {"no-repair"} and why in rack.message("no-repair")


@pytest.mark.parametrize("written", ["{serial}", "SN {serial}", "00{serial}", "{uuid}", "0000:1B:00.0"])
def test_a_part_is_named_as_people_write_it_on_the_day_of_both_tests(rack, written):
    rack.record("GPU01", written.format(**rack.bad), "Repaired", 5)
    rack.test("gpu01", day=5)
    assert rack.judge() == {} and rack.fleet["rejected_parts"] == []


def test_a_row_counts_for_one_retest_but_a_retest_that_proved_nothing_needs_no_other(rack):
    rack.record("gpu01", rack.bad["serial"], "repaired", 5)
    rack.bad["speed"] = 0.8
    rack.test("gpu01", day=5)
    rack.bad["speed"] = 1
    rack.test("gpu01", day=5)
    assert "no-repair" in rack.judge()["gpu01"] and "followed by another failure" in rack.message("no-repair")
    rack.record("gpu01", rack.bad["serial"], "repaired", 8)
    rack.test("gpu01", day=9, interrupted=True)
    assert rack.judge() == {"gpu01": {"interrupted"}}
    rack.test("gpu01", day=10)
    assert rack.judge() == {}


def test_an_old_good_report_a_copy_a_strangers_and_a_changed_one_are_no_retest(rack):
    rack.record("gpu01", rack.bad["serial"], "repaired", 5)
    rack.test("gpu01", day=4)
    assert rack.judge() == {"gpu01": SLOW | {"retest-older"}}
    assert rack.judge(rounds=[rack.rounds[0]] * 2) == {"gpu01": SLOW}
    Signer().write(rack.rounds[1] / "gpu01", rack["gpu01"].report("gpu01", 10), {"report.html": b""})
    assert rack.judge() == {"gpu01": {"signer-unknown"}}
    rack.test("gpu01")
    assert rack.judge() == {}
    (rack.rounds[0] / "gpu01/report.html").write_text("changed")
    assert rack.judge() == {"gpu01": {"tampered"}} and assay("judge", rack.out).returncode == 3


def test_a_changed_report_does_not_count_as_a_node_that_may_be_out(rack):
    (rack.work / "order.toml").write_text("[cluster]\nnodes = 5\nmay-be-out = 1\n")
    (rack.rounds[0] / "gpu01").rename(rack.rounds[0] / "other-name")
    (rack.rounds[0] / "other-name/report.html").write_text("changed")
    rack.test("gpu01")
    assert "tampered" in rack.judge("--expect", "order.toml")[""]


def soak_report(rack, hosts, seconds):
    soak = {"planned_seconds": seconds, "seconds": seconds, "loaded_seconds": seconds, "finished": True, "alone": True, "hosts": hosts}
    return {**rack[hosts[0]].report(f"soak-{hosts[0]}", 5), "soak": soak, "members": [{"host": host} for host in hosts]}


def test_separate_soaks_are_not_added_up_and_each_needs_a_known_signer(work):
    rack = Rack(work, 5, gpus=2)
    rack.test()
    rack.signer.write(rack.rounds[0] / "long", soak_report(rack, ["gpu01", "gpu02", "gpu03"], 7200))
    Signer().write(rack.rounds[0] / "short", soak_report(rack, ["gpu04", "gpu05"], 60))
    assert "signer-unknown" in rack.judge()[""]
    assert (rack.fleet["soak"]["seconds"], len(rack.fleet["soak"]["hosts"])) == (7200, 3)


def test_a_node_that_missed_the_soak_is_not_accepted_by_a_retest_without_one(work):
    rack = Rack(work, 5, gpus=2)
    rack.test()
    roster = {"soak": True, "nodes": [{"name": name} for name in rack.servers]}
    (rack.rounds[0] / "roster.json").write_text(rack.signer.message("roster", roster))
    assert rack.judge()["gpu01"] == {"not-soaked"}
    rack.test("gpu01")
    assert rack.judge()["gpu01"] == {"not-soaked"}


def test_a_report_that_was_removed_from_its_round_is_missed(rack):
    rack.judge()
    rack.out.rename(rack.rounds[0] / "fleet")
    shutil.rmtree(rack.rounds[0] / "gpu01")
    rack.test("gpu01")
    assert rack.judge() == {"": {"report-removed"}}


def drop_a_probe(report):
    report["run"]["required"] = ["gpu.memory-bandwidth"]


@pytest.mark.parametrize("names, run, rule", [
    ((), {"change": drop_a_probe}, "narrower"), (("gpu01",), {"tune": "auto"}, "retest-not-compared"),
    (("gpu01",), {"labels": {"class": "other"}}, "retest-not-compared")])
def test_a_retest_may_not_ask_less_even_if_all_nodes_take_it(rack, names, run, rule):
    rack.record("gpu01", rack.bad["serial"], "repaired")
    rack.test(*names, **run)
    assert rack.judge() == {"gpu01": {rule}}


def test_a_retested_node_is_compared_with_the_whole_fleet(rack):
    rack.record("gpu01", rack.bad["serial"], "replaced")
    rack["gpu01"].gpus = [new_gpu(0.85), new_gpu(0.85)]
    rack.test("gpu01")
    assert assay("judge", rack.rounds[1] / "gpu01").returncode == 0
    assert rack.judge() == {"gpu01": {"outlier"}} and len(rack.fleet["tickets"]) == 2


def test_a_swap_outdates_the_other_node_and_the_part_returns_only_after_its_own_repair(rack):
    rack.record("gpu01", rack.bad["serial"], "replaced")
    rack["gpu01"].gpus[0], rack["gpu02"].gpus[0] = rack["gpu02"].gpus[0], rack.bad
    rack.test("gpu01")
    assert rack.judge() == {"gpu02": {"part-moved"}}
    rack.test("gpu02")
    assert rack.judge() == {"gpu02": {"rejected-before"}}
    rack.record("gpu02", rack.bad["serial"], "repaired", 13)
    assert rack.judge() == {}


def test_a_rejected_machine_is_known_under_another_name(work):
    rack = Rack(work, 5, gpus=2)
    rack["gpu01"].plant()
    rack.test()
    rack["gpu01"].findings = []
    rack.record("gpu01", "node", "replaced")
    rack.test("gpu01")
    assert rack.judge() == {"gpu01": {"planted", "no-repair", "not-replaced"}}
    rack.servers.update(gpu01=rack["gpu02"], gpu02=rack["gpu01"])
    rack.test("gpu01", "gpu02")
    assert rack.judge() == {"gpu02": {"rejected-before"}}


def test_each_faulty_part_needs_its_row_unless_the_whole_machine_was_replaced(work):
    rack = Rack(work, 6, gpus=2)
    for name in ("gpu01", "gpu02"):
        for subject in ("node", rack[name].disk, rack[name].gpus[0]["uuid"]):
            rack[name].plant(subject)
    rack.test()
    rack.record("gpu01", rack["gpu01"].serial, "replaced")
    rack.record("gpu02", "FAN-77", "replaced")
    rack.record("gpu02", rack["gpu02"].gpus[0]["serial"], "repaired")
    rack.servers["gpu01"], rack["gpu02"].findings = Server(2), []
    rack.test("gpu01", "gpu02")
    assert set(rack.judge()) == {"gpu02"} and [ticket["part"]["serial"] for ticket in rack.fleet["tickets"]] == [rack["gpu02"].disk]


def test_a_part_that_was_only_pulled_or_was_changed_after_the_last_test_is_not_accepted(rack):
    rack.record("gpu01", rack.bad["serial"], "replaced")
    rack.record("gpu03", rack["gpu03"].disk, "replaced", 20)
    rack.record("gpu33", "", "repaired")
    del rack["gpu01"].gpus[0]
    rack.test("gpu01")
    found = rack.judge()
    assert "part-left-out" in found["gpu01"] and found["gpu03"] == {"not-retested"} and "gpu33" in rack.message("repair-unused")


def pair_tests(rack, folder, day, hosts, faults=(), rate=None):
    tests = [{"a": a, "b": b, "rates": [rate]} for a in range(len(hosts)) for b in range(a)] if rate else []
    fabric = {"hosts": [{"name": host} for host in hosts], "rails": [{"name": "mlx5_0:1"}], "rounds": ["light"], "tests": tests, "faults": list(faults)}
    own = {f"{host}/report.json": compact({**node_report(host), "fabric": {"faults": [f for f in faults if f.get("host") == host]}}) for host in hosts}
    group = node_report("group", id=f"group-{day}", between_only=True, started=f"2025-03-{day:02}T13:00:00Z")
    rack.signer.write(folder / "fabric", {**group, "members": [{"host": host, "folder": host} for host in hosts], "fabric": fabric}, own)


def test_a_fault_between_nodes_needs_a_repair_and_the_test_that_found_it(work):
    rack = Rack(work, 5, gpus=2)
    everyone = list(rack.servers)
    rack.test()
    pair_tests(rack, rack.rounds[0], 5, everyone, [{"kind": "slow-port", "subject": "gpu02/mlx5_0:1", "host": "gpu02"}, {"kind": "slow-link", "subject": "leaf1~leaf2"}])
    rack.record("gpu02", "CABLE-9", "replaced")
    rack.record("leaf1", "CABLE-10", "replaced")
    rack.test("gpu02")
    assert rack.judge() == {"": {"slow-link"}, "gpu02": {"slow-port"}}
    pair_tests(rack, rack.rounds[1], 10, everyone[:3])
    assert rack.judge() == {"": {"slow-link"}}
    pair_tests(rack, work / "round3", 15, everyone)
    assert rack.judge(rounds=[*rack.rounds, work / "round3"]) == {}
    rack.rows.clear()
    assert rack.judge(rounds=[*rack.rounds, work / "round3"]) == {"": {"slow-link", "no-repair"}, "gpu02": {"slow-port", "no-repair"}}


def test_a_round_may_be_one_group_run_and_a_node_may_have_an_odd_name(work):
    rack = Rack(work, 2, gpus=2)
    rack["gpu01"].plant()
    hosts = {f"nodes/{name}/report.json": compact(rack[name].report(name, 5)) for name in rack.servers}
    members = [{"host": name, "folder": f"nodes/{name}"} for name in rack.servers]
    rack.signer.write(work / "group", {**node_report("group"), "members": members}, hosts)
    rack.rounds.append(work / "group")
    assert rack.judge() == {"gpu01": {"planted"}} and (rack.out / "tickets/gpu01.tar").exists()
    rack.record("gpu01", "", "repaired")
    rack["gpu01"].findings, rack.servers["--é x"] = [], Server(2)
    rack["--é x"].plant()
    rack.test("gpu01", "--é x")
    assert rack.judge() == {"--é x": {"planted"}} and assay("judge", rack.out).returncode == 1
    assert assay("verify", rack.out, "--key", rack.out / "signer.pub").returncode == 0


def test_two_retested_nodes_that_are_equally_slow_are_compared_with_the_fleets_ports(work):
    rack = Rack(work, 5, gpus=2)
    rack.test()
    pair_tests(rack, rack.rounds[0], 5, list(rack.servers), rate=48e9)
    pair_tests(rack, work / "round2", 10, ["gpu01", "gpu02"], rate=24e9)
    assert rack.judge(rounds=[*rack.rounds, work / "round2"]) == {"gpu01": {"outlier"}, "gpu02": {"outlier"}}


def waive(rack, *options, key="buyer", until="2999-01-01", rules="odd-gpu,outlier"):
    if not (rack.work / f"{key}.key").exists():
        assay_json("keygen", "--out", rack.work / key)
    return assay("waive", rack.out, "--node", "gpu01", "--rule", rules, "--reason", "A <b>discount</b>", "--until", until,
                 "--key", f"{key}.key", "--out", f"{key}.waivers", *options, cwd=rack.work)


def test_a_waiver_covers_its_own_finding_while_it_lasts_and_only_from_a_key_that_may_waive(rack):
    flags = ["--waivers", "buyer.waivers", "--waiver-key", "buyer.pub"]
    rack.judge()
    assert waive(rack, rules="odd-gpu").returncode == 0 and rack.judge(*flags) == {"gpu01": {"outlier"}}
    assert waive(rack, rules="outlier", until=datetime.datetime.now(datetime.timezone.utc).date() + datetime.timedelta(1)).returncode == 0
    assert rack.judge("--waivers", "buyer.waivers") == {"gpu01": SLOW} and "--waiver-key" in str(rack.fleet["verdict"])
    assert rack.judge(*flags) == {} and rack.fleet["tickets"] == []
    page = (rack.out / "report.html").read_text()
    assert page.index("discount") < page.index("<h2>Nodes") and "<b>discount" not in page

    # The same text, signed by a trusted key, but expired or for another fleet.
    signer, terms = Signer(), [waiver["terms"] for waiver in rack.fleet["waivers"]]
    (rack.work / "own.pub").write_bytes(signer.pem)
    for change, state in (({}, "applied"), ({"until": "2025-03-31"}, "expired"), ({"report": "0" * 64}, "other-fleet"), ({"node": "gpu02"}, "unused")):
        (rack.work / "own.waivers").write_text("".join(signer.message("waiver", {**one, **change}) for one in terms))
        assert rack.judge("--waivers", "own.waivers", "--waiver-key", "own.pub") == ({} if state == "applied" else {"gpu01": SLOW})
        assert {waiver["state"] for waiver in rack.fleet["waivers"]} == {state}

    rack.test("gpu01")
    assert rack.judge(*flags) == {}
    rack.bad["speed"] = 0.77
    rack.test("gpu01")
    assert rack.judge(*flags) == {"gpu01": SLOW}
    (rack.work / "buyer.waivers").write_text((rack.work / "buyer.waivers").read_text().replace("2999", "3999"))
    done = assay("fleet", *rack.rounds, *flags, cwd=rack.work)
    assert done.returncode == 2 and "buyer.waivers:1: is not a waiver with a valid signature" in done.stderr


def test_a_waiver_of_a_floor_holds_wherever_the_order_is_kept(rack):
    (rack.work / "a b").mkdir()
    for file in ("order.toml", "a b/copy.toml"):
        (rack.work / file).write_text('[floors]\n"gpu.gemm bf16" = "600 TFLOP/s"\n')
    rack.judge("--expect", "order.toml")
    assert waive(rack, rules="below-floor,odd-gpu,outlier").returncode == 0
    assert rack.judge("--expect", rack.work / "a b/copy.toml", "--waivers", "buyer.waivers", "--sign", "buyer.key") == {}


def test_an_accepted_partner_keeps_its_burn_in_but_a_repaired_node_must_repeat_it(work):
    def burn_in(report):
        loads = [{"probe": "burn.cpu", "subject": "node", "rounds": 1}]
        report.update(burn_in={"state": "finished", "planned_seconds": 7200, "seconds": 7200, "rounds": 1, "loads": loads}, series=[{"probe": "burn.cpu"}])

    rack = Rack(work, 2, gpus=2)
    rack["gpu01"].plant()
    rack.test(change=burn_in)
    rack["gpu01"].findings = []
    rack.record("gpu01", "", "repaired")
    rack.test()
    assert rack.judge() == {"gpu01": {"narrower"}} and rack.fleet["nodes"][1]["burn_in_seconds"] == 7200


def test_what_cannot_be_waived_is_refused_and_no_other_file_is_written_over(rack):
    rack["gpu01"].gpus[1]["speed"] = 0.8
    rack.test("gpu01")
    rack.judge()
    for options, message in (({"rules": "no-repair"}, "cannot be waived"), ({"rules": "od-gpu"}, "'odd-gpu'"), ({"until": "2025-01-01"}, "--until"), ({}, "Give --part")):
        done = waive(rack, **options)
        assert done.returncode == 2 and message in done.stderr and not (rack.work / "buyer.waivers").exists()
    assert waive(rack, "--part", rack.bad["serial"]).returncode == 0
    (rack.work / "buyer.waivers").write_text("notes")
    assert waive(rack, "--part", rack.bad["serial"]).returncode == 2 and (rack.work / "buyer.waivers").read_text() == "notes"


def test_show_judge_and_export_take_a_fleets_report(rack):
    rack.judge()
    for command in (["show"], ["show", "--all"], ["judge"], ["export", "--format", "tickets"]):
        lines = assay(*command, rack.out).stdout.splitlines()
        assert rack.bad["serial"] in "".join(lines) and max(map(len, lines)) <= 100
    assert json.loads(assay("judge", rack.out, "--json").stdout)["nodes"] == rack.fleet["nodes"]
    (rack.work / "order.toml").write_text("[gpus]\ncount = 8\n")
    assert assay("judge", rack.out, "--expect", rack.work / "order.toml").stdout.startswith("Verdict: reject. Of 5 nodes, 0 accepted")
    cases = ElementTree.fromstring(assay("export", rack.out, "--format", "junit").stdout).findall(".//*[@classname='assay.nodes']")
    assert [case.find("failure") is not None for case in cases] == [True] + [False] * 4
    assert 'host="gpu01",result="reject"} 1' in assay("export", rack.out, "--format", "prometheus").stdout
    assert '"result":"FAIL"' in assay("export", rack.out, "--format", "ocp").stdout
    assert len(list(csv.DictReader(assay("export", rack.out, "--format", "csv").stdout.splitlines()))) == 5 * 4


def test_the_sheet_that_a_report_offers_needs_only_filling_in(rack):
    rack.judge()
    offered = (rack.out / "repairs.csv").read_text()
    rack.test("gpu01")
    for text, code in ((offered, 1), (offered.replace(",,,,", ",repaired,7 March 2025,T1,"), 0)):
        (rack.work / "filled.csv").write_text(text)
        assert assay("fleet", *rack.rounds, "--repairs", "filled.csv", cwd=rack.work).returncode == code


@pytest.mark.parametrize("rows, message", [
    ("a,1.65012E+12,replaced,2025-03-07,1", ":2: A spreadsheet has rounded"), ("a,S1,looked at,2025-03-07,1", ":2: 'looked at' is not an action"),
    ("a,S1,replaced,03/07/2025,1", ":2: '03/07/2025' is ambiguous"), ("a,S1,replaced,2025-03,1", "not one day"), (",S1,replaced,2025-03-07,1", "no node"),
    ("a,S1,replaced,2025-03-07,1\nA,s1,replaced,7.3.2025,1", ":3: this repair is on line 2 too")])
def test_mistakes_in_a_sheet_of_repairs_are_named(work, rows, message):
    (work / "repairs.csv").write_text(f"node,part,action,date,ticket\n{rows}\n")
    done = assay("fleet", TOP / "tests/fixtures/format-1", "--repairs", "repairs.csv", cwd=work)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.full("system")
def test_the_guide_as_written_with_a_collector_that_boots_only_what_needs_it(work):
    def guide(words):
        return follow(work, block("guides/contract.md", words).strip() + " || [ $? = 1 ]")

    def serve(number, booted, *options):
        with Collector(work, 0, "--no-fabric", "--wait", "1s", "--key", work / "buyer.key", *options, nodes=work / "list.csv", out=work / f"round{number}") as collector:
            listed = set(collector.states())
            for name in booted:
                node = Node(collector, int(name[3:]) - 1, name)
                # Every node's clock is years behind.
                node.report = rack[name].report(name, 10 - number, nonce=node.nonce, labels=node.report["run"]["labels"])
                assert node.upload() == 201
            return listed, collector.process.wait(60)

    rack = Rack(work, 16)
    (work / "nodes.csv").rename(work / "list.csv")
    (work / "order.toml").write_text(ORDER)
    guide("assay keygen --out buyer")
    break_five(rack)
    assert serve(1, list(rack.servers)[:-1])[1] == 1
    faulty = {"gpu03", "gpu05", "gpu08", "gpu11", "gpu12", "gpu16"}
    today = datetime.date.today()
    rows = (work / "round1/fleet/repairs.csv").read_text().splitlines()
    (work / "repairs.csv").write_text("\n".join(row if "gpu08" in row else re.sub(",,,,(?!,)", f",repaired,{today},T1,", row) for row in rows))
    for name in faulty - {"gpu08"}:
        rack[name].findings = []
        for gpu in rack[name].gpus:
            gpu.update(speed=1, health={})
    flags = ["--repairs", work / "repairs.csv", "--retest", work / "round1"]
    assert serve(2, faulty, *flags) == (faulty, 1)
    assert "No new repair is on record for gpu08" in (work / "serve.log").read_text()
    (work / "order.toml").write_text(ORDER.replace("600", "544"))
    guide("assay waive")
    assert "Verdict: accept" in guide("--out certificate")
    assay_json("keygen", "--out", work / "provider")
    guide("assay sign certificate")
    assert "every key that you named" in guide("--all-keys")
    alone = json.loads(assay("fleet", "round2", "--json", cwd=work).stdout)
    assert {"round-missing", "report-removed"} <= {finding["rule"] for finding in alone["verdict"]["findings"]}
