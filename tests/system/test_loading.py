"""What judge, fleet, compare and export make of the folders that people really have."""

import json
import re
import tarfile

import pytest
from fleets import Collector, Signer, node_report
from helpers import TOP, assay, assay_json, sh
from pages import fleet_page

LOST_GPU = {"events": [{"origin": "kernel", "text": "NVRM: Xid (PCI:0000:10:00): 79, GPU has fallen off the bus.", "during": True}]}


def answer(*arguments, cwd):
    done = assay(*arguments, "--json", cwd=cwd)
    assert done.returncode in (0, 1, 3), done.stderr
    return json.loads(done.stdout)


def rules(verdict):
    return [(f["severity"], f["rule"]) for f in verdict["findings"]]


@pytest.fixture
def rack(work):
    """Four nodes. n2 lost a GPU, and was signed as an accept."""
    signer = Signer()
    for number in range(4):
        signer.write(work / f"in/n{number}", {**node_report(f"n{number}"), "health": LOST_GPU if number == 2 else {}})
    return work / "in"


def rejected(rack):
    return [node["name"] for node in answer("fleet", rack, cwd=rack.parent)["nodes"] if node["result"] == "reject"]


def test_every_command_works_the_verdict_out_again(rack):
    assert rejected(rack) == ["n2"]
    assert assay("judge", rack / "n2").returncode == 1
    assert "<failure" in assay("export", rack / "n2", "--format", "junit").stdout
    assert sorted(offer["verdict"] for offer in assay_json("compare", rack, "--by", "node")["offers"]) == ["accept"] * 3 + ["reject"]


def test_faults_between_hosts_are_named_again_from_the_pair_tests(work):
    fleet_page(work)
    fleet = json.loads((work / "fleet/report.json").read_text())
    assert [(node["name"], node["findings"][0]["rule"]) for node in fleet["nodes"] if node["result"] == "reject"] == [("gpu007", "slow-node")]


@pytest.mark.parametrize("ending", ["tar", "tar.gz"])
def test_a_report_is_found_deep_down_and_in_a_tar_file(rack, ending):
    (deep := rack / "a/b/c/d/e/f").mkdir(parents=True)
    (deep / "loop").symlink_to(rack)
    sh("tar", "-caf", deep / f"n2.{ending}", "-C", rack, "n2", "--remove-files")
    assert rejected(rack) == ["n2"]
    assert assay("judge", deep / f"n2.{ending}").returncode == 1
    assert len(assay_json("compare", rack, "--by", "node")["offers"]) == 4


def test_what_cannot_be_read_is_named_and_stops_nothing(rack):
    sh("tar", "-czf", "whole.tgz", "n1", cwd=rack)
    (rack / "cut.tar.gz").write_bytes((rack / "whole.tgz").read_bytes()[:200])
    with tarfile.open(rack / "link.tar", "w") as archive:
        link = tarfile.TarInfo("out")
        link.type, link.linkname = tarfile.SYMTYPE, str(rack)
        archive.addfile(link)
    (rack / "n0/report.json").write_text((rack / "n0/report.json").read_text()[:100])
    sh("truncate", "-s", "513M", rack / "n3/report.json")
    (rack / "n4.zip").touch()
    (rack / "README.txt").touch()
    fleet = answer("fleet", rack, cwd=rack.parent)
    assert sorted(f["subject"] for f in fleet["verdict"]["findings"] if f["rule"] == "unreadable") == ["cut.tar.gz", "link.tar", "n0", "n3", "n4.zip"]
    assert [(node["name"], node["result"]) for node in fleet["nodes"]] == [("n1", "accept"), ("n2", "reject")]
    assert "README.txt" in assay("fleet", rack, cwd=rack.parent).stdout
    assert len(answer("compare", rack, cwd=rack.parent)["left_out"]) == 5


def test_a_stray_file_or_a_bad_signature_is_no_fault_of_the_hardware(rack):
    (rack / "n1/notes.txt").write_text("seen\n")
    assert rules(answer("judge", rack / "n1", cwd=rack)["verdict"]) == [("incomplete", "stray-file")]
    (rack / "n2/notes.txt").write_text("seen\n")
    assert rejected(rack) == ["n2"]
    (rack / "n2/report.json").write_text((rack / "n2/report.json").read_text() + " ")
    assert rejected(rack) == [] and answer("judge", rack / "n2", cwd=rack)["verdict"]["result"] == "incomplete"


def test_the_terminal_says_when_signers_are_unchecked_or_mixed(rack):
    said = assay("fleet", rack, cwd=rack.parent).stdout
    assert "signers-unchecked" in said and "signers-mixed" not in said
    Signer().write(rack / "n9", node_report("n9"))
    assert "signers-mixed" in assay("fleet", rack, cwd=rack.parent).stdout


def test_a_later_releases_report_verifies_opens_and_keeps_its_reject(work):
    report = node_report("n0", versions={"assay": "99.0.0"})
    report["measurements"].append({**report["measurements"][0], "probe": "cxl.energy", "unit": "J", "marks": ["warm"]})
    report["verdict"] = {"result": "reject", "findings": [{"rule": "slow-cpu", "severity": "reject", "subject": "node", "source": "model"}]}
    (signer := Signer()).write(work / "r", report)
    (work / "key.pub").write_bytes(signer.pem)
    assert assay("verify", work / "r", "--key", work / "key.pub").returncode == 0
    assert assay_json("show", work / "r") == report and "unit=J" in assay("export", work / "r", "--format", "csv").stdout
    verdict = answer("judge", work / "r", cwd=work)["verdict"]
    assert rules(verdict)[:2] == [("reject", "slow-cpu"), ("incomplete", "later-release")] and "warm" in verdict["findings"][1]["message"]


def test_a_collector_starts_again_beside_a_report_that_was_cut_off(work):
    with Collector(work, 2, "--no-fabric") as collector:
        collector.__exit__()
        (collector.out / "nodes/n0").mkdir()
        (collector.out / "nodes/n0/report.json").write_text('{"schema": "assay.rep')
        collector.start()
        assert collector.process.poll() is None


def test_every_rule_has_one_entry_in_the_registry():
    listed = re.findall(r"^\| `([a-z-]+)`", assay("manual", "findings").stdout, re.M)
    assert len(listed) == len(set(listed))
    sources = [file for folder in ("report/verdict", "report/load", "report/record", "suite/serve") for file in (TOP / folder).rglob("*.[ch]*")]
    code = "".join(file.read_text() for file in sources)
    raised = set(re.findall(r'[{(]\s*"([a-z-]+)",\s*(?:Severity::|severity|[^;"{}]*\? Severity::)', code))
    assert len(raised) > 80 and raised <= set(listed)
    assert [rule for rule in listed if f'"{rule}"' not in code] == []
    for rule in listed:
        explained = assay_json("explain", rule)
        assert explained["severity"] and explained["meaning"].endswith(".") and explained["action"].endswith("."), rule
