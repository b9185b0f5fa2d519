"""Debian's LAMMPS and GROMACS, through the ready plans."""

import re
import shutil

import pytest
from cluster import Cluster
from helpers import assay, assay_json, figures, load_report, needs_root, needs_two_cpus, write_script
from pytest import approx

pytestmark = [pytest.mark.full("applications"), needs_root, needs_two_cpus]


def run_on_two_hosts(work, plan, program, keep_log):
    """The program is the real one, behind a script that keeps a copy of each run's log in `logs`."""
    (work / "logs").mkdir()
    write_script(work / "bin" / program, keep_log.replace("PROGRAM", shutil.which(program)))
    with Cluster(work, 2) as cluster:
        done = assay("run", "--plan", plan, "--hosts", "n1,n2", "--remote-shell", cluster.shell, "--out", "r", cwd=work, under=cluster.on("n1"),
                     env={"PATH": f"{work}/bin:/usr/sbin:/usr/bin:/bin"})
        assert cluster.left_behind(5) == []
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "accept", done.stderr
    return report, [log.read_text() for log in sorted((work / "logs").iterdir())]


def samples_of(report, unit, hosts):
    (rate,) = [m for m in figures(report, "job.command", "rate") if (m["params"]["unit"], m["params"]["hosts"]) == (unit, hosts)]
    assert rate["details"]["ranks"] == hosts
    return rate["samples"]


def check_scaling_and_agreement(work, report):
    one, two = (sorted(samples_of(report, "atom-steps", hosts))[1] for hosts in (1, 2))
    assert [m["value"] for m in figures(report, "job.command", "efficiency")] == [approx(two / one / 2)]
    (output,) = assay_json("compare", work / "r")["outputs"]
    assert [check["hosts"] for check in output["offers"]] == [1, 2] and output["offers"][1]["result"] in ("identical", "within-tolerance")


def test_lammps_on_one_and_two_hosts_has_the_rate_in_its_own_log(work):
    report, logs = run_on_two_hosts(work, "lammps", "lmp", f'exec PROGRAM "$@" -log {work}/logs/$(date +%s%N)')
    assert len(logs) == 6
    for hosts, own in ((1, logs[:3]), (2, logs[3:])):
        assert all(f"on {hosts} procs for 300 steps with {32000 * hosts} atoms" in log for log in own)
        printed = [float(re.search(r"([\d.]+) timesteps/s", log)[1]) for log in own]
        assert samples_of(report, "steps", hosts) == approx(printed, abs=0.001, rel=1e-5)
        assert samples_of(report, "atom-steps", hosts) == approx([32000 * hosts * rate for rate in printed], rel=1e-3)
    check_scaling_and_agreement(work, report)


def test_gromacs_on_one_and_two_hosts_has_the_rate_in_its_own_log(work):
    report, logs = run_on_two_hosts(
        work, "gromacs", "gmx_mpi", f'PROGRAM "$@" || exit\n[[ $OMPI_COMM_WORLD_RANK != 0 ]] || cp "$4.log" {work}/logs/$(date +%s%N)')
    assert len(logs) == 6
    for hosts, own in ((1, logs[:3]), (2, logs[3:])):
        per_day = [float(re.search(r"Performance: +([\d.]+)", log)[1]) for log in own]
        assert [86400 * rate for rate in samples_of(report, "ns", hosts)] == approx(per_day, rel=1e-3)
    check_scaling_and_agreement(work, report)
