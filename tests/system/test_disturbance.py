"""Real runs beside real busy processes."""

import contextlib
import subprocess

import pytest
from cluster import Cluster
from helpers import CPUS, assay, assay_json, figures, findings, load_report, needs_root, needs_two_cpus, run

pytestmark = pytest.mark.measures
REAL_MACHINE = True


@contextlib.contextmanager
def every_core_busy(work, each):
    (work / "hog").symlink_to("/bin/sh")
    hogs = [subprocess.Popen(["taskset", "-c", str(cpu), work / "hog", "-c", "while :; do :; done"]) for cpu in CPUS * each]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def blamed(report):
    return " ".join(m["details"].get("disturbed_by", "") for m in report["measurements"])


def test_with_every_core_shared_three_ways_gemm_is_incomplete_unpriced_unranked_and_gives_no_order(work):
    with every_core_busy(work, 2):
        report = run(work, "--only", "cpu.gemm", "--price", "1")
    (finding,) = findings(report, "disturbed")
    assert report["verdict"]["result"] == "incomplete" and "hog" in finding["message"]
    assert figures(report, "cpu.gemm", subject="node")[0]["marks"] == ["disturbed"]
    assert [cost["metric"] for cost in report["cost"]] == ["run"]
    assert assay("expect", work / "report-0").returncode == 2
    assert {offer["reason"] for figure in assay_json("compare", work / "report-0")["figures"] for offer in figure["offers"]} == {"it is marked disturbed"}


def test_what_a_users_job_detaches_is_its_own(work):
    (work / "solver").symlink_to("/bin/sh")
    (work / "job.toml").write_text(f"""probes = ["job.command"]\n[job]\ncommand = ["sh", "-c", "(setsid timeout 2 {work}/solver -c 'while :; do :; done' &); sleep 2.1"]\n""")
    assay("run", "--plan", "job.toml", "--out", "r", cwd=work)
    report = load_report(work / "r")
    assert figures(report, "job.command", outcome="measured") and "solver" not in blamed(report) and "timeout" not in blamed(report)


@needs_root
@needs_two_cpus
@pytest.mark.alone
def test_hosts_on_one_machine_do_not_disturb_each_other_but_a_stranger_does(work):
    with Cluster(work, 2, cpus_each=2) as cluster:
        alone = cluster.run("--only", "cpu.flops,tcp.latency", seconds=1)
        for report in (alone, load_report(work / "report-0/nodes/n2")):
            assert "assay" not in blamed(report) and "orted" not in blamed(report)
        with every_core_busy(work, 1):
            report = cluster.run("--only", "tcp.latency", seconds=1)
    assert "hog" in findings(report, "disturbed")[0]["message"]
