"""--expect, judge, expect and export, on the machine at hand."""

import json
import shutil

import jsonschema
import junitparser
import pytest
from cluster import Cluster
from helpers import SHARED, TOP, assay, figures, findings, load_report, needs_root, needs_shared, needs_two_cpus, run
from prometheus_client.parser import text_string_to_metric_families

pytestmark = pytest.mark.measures

PROBES = ("--only", "cpu.flops,system.syscall")
NAME = 'a "<b>&\\ \x1b\uffff'


def order(folder, text):
    (folder / "order.toml").write_text(text)
    return folder / "order.toml"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A folder for each result."""
    work = tmp_path_factory.mktemp("orders")
    orders = {
        "accept": '[floors]\n"cpu.flops fp64" = "1 MFLOP/s"\n',
        "reject": '[floors]\n"cpu.flops fp64" = "900 PFLOP/s"\n',
        "incomplete": 'probes = ["cpu.flops", "memory.bandwidth"]\n',
    }
    for result, text in orders.items():
        assert run(work, *PROBES, "--name", NAME, "--expect", order(work, text))["verdict"]["result"] == result
    return {result: work / f"report-{number}" for number, result in enumerate(orders)}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_slow_result_is_measured_again_before_it_rejects(reports):
    report = load_report(reports["reject"])
    (finding,) = findings(report, "below-floor")
    assert finding["source"] == "order" and "order.toml:2" in finding["message"] and "measured again" in finding["message"]
    assert {m["probe"] for m in report["retests"]} == {"cpu.flops"}
    assert len(figures(report, "cpu.flops", "fp64", subject="node")) == 1
    assert load_report(reports["accept"])["retests"] == []
    assert "% (coarse mark)" in assay("show", reports["accept"]).stdout


def test_judge_repeats_the_verdict_from_the_report_alone(reports):
    for folder in reports.values():
        assert json.loads(assay("judge", folder, "--json").stdout)["verdict"] == load_report(folder)["verdict"]


def test_judge_applies_new_limits_and_changes_nothing(reports, work):
    before = contents(reports["accept"])
    for text, status in [('"system.syscall getppid" = "1 s"', 0), ('"system.syscall getppid" = "0.01 ns"', 3),
                         ('"memory.latency dram" = "1 s"', 3), ('"system.syscall getpid" = "1 s"', 2)]:
        assert assay("judge", reports["accept"], "--expect", order(work, "[floors]\n" + text)).returncode == status
    assert assay("judge", reports["accept"], "--expect", "").returncode == 2
    assert contents(reports["accept"]) == before


def test_a_changed_report_is_never_passed_on_as_an_accept(reports, work):
    shutil.copytree(reports["accept"], work / "r")
    with open(work / "r/report.json", "a") as file:
        file.write(" ")
    judged, exported = assay("judge", work / "r", "--json"), assay("export", work / "r", "--format", "ocp")
    assert (judged.returncode, exported.returncode, assay("expect", work / "r").returncode) == (1, 1, 1)
    assert json.loads(judged.stdout)["verdict"]["result"] == "incomplete" and "PASS" not in exported.stdout


def test_an_order_is_written_from_a_good_report_only(reports, work):
    assert assay("expect", reports["accept"], "--out", work / "like.toml").returncode == 0
    assert "cpu.flops fp64" in (work / "like.toml").read_text()
    assert assay("judge", reports["accept"], "--expect", work / "like.toml").returncode == 0
    assert assay("expect", reports["accept"], "--out", work / "like.toml").returncode == 2
    assert "its verdict is reject" in assay("expect", reports["reject"]).stderr


@pytest.mark.parametrize("example", ["h100-node", "h100-cluster", "cpu-node", "cloud-vm"])
def test_the_examples_are_orders_that_a_few_probes_do_not_meet(reports, example):
    done = assay("judge", reports["accept"], "--expect", TOP / f"suite/config/orders/{example}.toml")
    assert done.returncode in (1, 3) and "which was not measured" in " ".join(done.stdout.split()), done.stderr


@pytest.mark.parametrize("text, flags, warning", [
    ('burn-in = "48h"', "--plan standard", "needs a burn-in of 48 h, and this run has 0 h"),
    ('burn-in = "48h"', "--plan burn-in --only burn.cpu", "needs a full burn-in"),
    ('[floors]\n"disk.iops randread-4k" = "1k IOPS"', "--only cpu", "needs disk.iops"),
    ('burn-in = "48h"', "--plan burn-in", ""), ('probes = ["cpu.flops"]', "--only cpu", "")])
def test_settings_that_cannot_meet_the_order_are_warned_of_beforehand(work, text, flags, warning):
    done = assay("plan", "--expect", order(work, text), *flags.split(), cwd=work)
    assert done.returncode == 0 and warning in done.stderr and ("cannot be accepted" in done.stderr) == bool(warning)


def test_an_order_saved_on_windows_reads_the_same(reports, work):
    (work / "order.toml").write_bytes('\ufeff[Floors]\r\n"CPU.Flops FP64" = "900 PFLOPS"\r\n'.encode("utf-16-le"))
    assert "below-floor" in assay("judge", reports["accept"], "--expect", work / "order.toml").stdout


def exported(folder, form):
    done = assay("export", folder, "--format", form)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_shared
@pytest.mark.parametrize("result, ending", [("accept", "PASS"), ("reject", "FAIL"), ("incomplete", "NOT_APPLICABLE")])
def test_the_ocp_export_is_valid(reports, result, ending):
    schemas = [json.loads(file.read_text()) for file in (SHARED / "spec/ocp").glob("*.json")]
    root = json.loads((SHARED / "spec/ocp/root.json").read_text())

    # Debian 12's jsonschema resolves "#/$defs/..." against the wrong file, so references are put in place first.
    def inlined(node, home):
        if isinstance(node, list):
            return [inlined(item, home) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" not in node:
            return {key: inlined(value, home) for key, value in node.items() if key not in ("$defs", "$id", "$schema")}
        if node["$ref"].startswith("#/$defs/"):
            return inlined(home["$defs"][node["$ref"].split("/")[-1]], home)
        (other,) = [schema for schema in schemas if schema["$id"].endswith(node["$ref"])]
        return inlined(other, other)

    validator = jsonschema.Draft202012Validator(inlined(root, root))
    lines = [json.loads(line) for line in exported(reports[result], "ocp").splitlines()]
    for line in lines:
        validator.validate(line)
    assert [line["sequenceNumber"] for line in lines] == list(range(len(lines)))
    assert lines[-1]["testRunArtifact"]["testRunEnd"]["result"] == ending
    steps = [line["testStepArtifact"] for line in lines if "testStepArtifact" in line]
    measurements = [step["measurement"] for step in steps if "measurement" in step]
    assert [m["value"] for m in measurements] == [m["value"] for m in load_report(reports[result])["measurements"] if m["value"]]
    parts = {part["hardwareInfoId"] for part in lines[1]["testRunArtifact"]["testRunStart"]["dutInfo"]["hardwareInfos"]}
    assert {m["hardwareInfoId"] for m in measurements} <= parts
    assert not validator.is_valid({**lines[0], "testStepArtifact": {"testStepId": "x", "measurement": {"name": "x"}}})
    broken = {**lines[2], "testStepArtifact": {"testStepId": "x", "diagnosis": {"verdict": "x", "type": "GOOD"}}}
    assert not validator.is_valid(broken)


@pytest.mark.parametrize("result, failed, errors", [("accept", 0, 0), ("reject", 2, 0), ("incomplete", 0, 2)])
def test_only_an_accept_passes_as_junit(reports, result, failed, errors):
    (suite,) = junitparser.JUnitXml.fromstring(exported(reports[result], "junit").encode())
    stated = (suite.tests, suite.failures, suite.errors)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors) == (len(list(suite)), failed, errors)
    assert suite.hostname.startswith('a "<b>&')


def test_prometheus_text_has_the_verdict_and_each_figure_once(reports):
    samples = [s for family in text_string_to_metric_families(exported(reports["reject"], "prometheus")) for s in family.samples]
    assert len({(s.name, *s.labels.items()) for s in samples}) == len(samples)
    assert {s.labels["result"]: s.value for s in samples if s.name == "assay_verdict"} == {"accept": 0, "reject": 1, "incomplete": 0}
    (figure,) = figures(load_report(reports["reject"]), "system.syscall")
    assert [s.value for s in samples if s.name == "assay_measurement_seconds"] == [figure["value"]]
    assert samples[0].labels["node"].startswith('a "<b>&\\')


def test_csv_is_the_folders_own_and_other_formats_are_refused(reports):
    assert exported(reports["accept"], "CSV") == (reports["accept"] / "measurements.csv").read_text()
    assert "Did you mean 'junit'?" in assay("export", reports["accept"], "--format", "xunit").stderr


@needs_root
@needs_two_cpus
def test_in_a_group_the_order_is_for_each_host(work):
    with Cluster(work, 2) as cluster:
        report = cluster.run("--only", "system.syscall", "--expect", order(work, "[cpu]\npackages = 99\n"))
    assert [member["result"] for member in report["members"]] == ["reject", "reject"]
    assert assay("judge", work / "report-0", "--expect", order(work, "[cpu]\npackages = 1\n")).returncode == 0
    done = assay("judge", work / "report-0", "--expect", order(work, 'probes = ["cpu.flops"]\n'))
    assert done.returncode == 3 and "order-unmeasured on n2/node" in done.stdout
