"""A plan's named jobs: their rates, their scaling and their output files."""

import hashlib
import json

import pytest
from buying import HOSTILE, figure, refusal, signed_report
from cluster import Cluster
from helpers import NO_NETWORK, assay, assay_json, figures, load_report, needs_root, write_script
from pytest import approx

MELT = """LAMMPS (2 Aug 2023)
Loop time of 4 on {ranks} procs for 100 steps with 32000 atoms

Performance: 21.600 ns/day, 1.111 hours/ns, 25.000 timesteps/s
Total wall time: 0:00:05
"""


def plan_with(work, jobs):
    (work / "jobs.toml").write_text('probes = ["job.command"]\n' + jobs)
    return work / "jobs.toml"


def run_jobs(work, jobs, *flags, out="r", **options):
    done = assay("run", "--plan", plan_with(work, jobs), "--out", out, *flags, cwd=work, **options)
    assert (work / out).is_dir(), done.stderr
    return load_report(work / out), done.stderr


def results_of(report, job, metric="rate"):
    return [m for m in figures(report, "job.command", metric) if m["params"]["job"] == job]


def shell(script):
    return f"command = {json.dumps(['sh', '-c', script])}\n"


def holds(folder, text):
    return any(text.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.measures
def test_each_job_has_the_rate_of_its_own_output_and_none_of_its_text(work):
    (work / "train.txt").write_text("hunter2 tps: 3\n\x1b[32mtps: \x1b[0m12,000.5\rtps: 12,100\ntps: 11,900\ntps: 12,000.5\n")
    (work / "melt.txt").write_text("hunter2\n" + MELT.format(ranks=1))
    report, _ = run_jobs(work, rf"""
[jobs.train]
command = ["cat", "train.txt"]
rate = 'tps: ([\d,.]+)'
unit = "tokens"
runs = 2
[jobs.solve]
{shell("echo step took 2.5e-1 s >solve.log; echo step took 9 s")}
time = 'took (\S+) s'
log = "solve.log"
units = 10
[jobs.melt]
command = ["cat", "melt.txt"]
reader = "lammps"
[jobs.plain]
command = ["true"]
units = 7
""")
    assert report["verdict"]["result"] == "accept" and not holds(work / "r", "hunter2")
    (train,) = results_of(report, "train")
    assert (train["samples"], train["params"]["unit"], train["params"]["hosts"]) == ([12000.5, 12000.5], "tokens", 1)
    assert results_of(report, "solve")[0]["value"] == 40
    assert {m["params"]["unit"]: m["value"] for m in results_of(report, "melt")}["steps"] == approx(25)
    assert results_of(report, "plain")[0]["value"] == approx(7 / results_of(report, "plain", "wall-time")[0]["value"])


@pytest.mark.measures
def test_a_jobs_time_keeps_the_size_of_its_work_and_its_command_gets_no_bmc_login(work):
    (work / "melt.txt").write_text(MELT.format(ranks=1))
    report, _ = run_jobs(work, f'[jobs.melt]\n{shell("env >env.txt; cat melt.txt")}reader = "lammps"\n', env={"ASSAY_BMC_PASSWORD": "hunter2"})
    assert results_of(report, "melt", "wall-time")[0]["params"]["atoms"] == 32000
    assert "hunter2" not in (work / "env.txt").read_text()


@pytest.mark.measures
@needs_root
def test_a_job_that_ran_on_the_leader_alone_is_not_priced_for_all_hosts(work):
    (work / "melt.txt").write_text(MELT.format(ranks=1))
    plan = plan_with(work, '[jobs.melt]\ncommand = ["cat", "melt.txt"]\nreader = "lammps"\n')
    with Cluster(work, 2) as cluster:
        assay("run", "--plan", plan, "--hosts", "n1,n2", "--remote-shell", cluster.shell, "--price", 1, "--out", "r", cwd=work, under=cluster.on("n1"))
    (rate,) = results_of(load_report(work / "r"), "melt")
    assert rate["outcome"] == "failed" and "fewer ranks" in rate["reason"]


@pytest.mark.measures
def test_a_job_without_a_rate_fails_alone_and_is_not_priced(work):
    (work / "old.log").write_text("rate 5\n")
    (work / "cut.txt").write_text("LAMMPS (2 Aug 2023)\nERROR: hunter2 (src/input.cpp:1)\n")
    (work / "serial.txt").write_text(MELT.format(ranks=1))
    pattern = "rate = 'rate (\\S+)'\n"
    jobs = {
        "silent": (shell("echo hunter2") + pattern, "found no rate"),
        "word": (shell("echo rate hunter2") + pattern, "found no rate"),
        "nan": (shell("echo rate nan") + pattern, "found no rate"),
        "zero": (shell("echo rate 0") + pattern, "found no rate"),
        "status": (shell("echo rate 5; exit 3") + pattern, "status 3"),
        "stale": (shell("true") + pattern + 'log = "old.log"\n', "did not write its log"),
        "cut": (shell("cat cut.txt") + 'reader = "lammps"\n', "no complete run"),
        "serial": (shell("mkdir once && cat serial.txt; true") + 'reader = "lammps"\nranks-per-host = 2\n', "ran on one"),
        "unprepared": (shell("echo rate 5") + pattern + 'prepare = ["false"]\n', "false exited"),
        "absent": ('command = ["no-such-solver"]\n', "lacks no-such-solver"),
    }
    good = "[jobs.good]\n" + shell("echo rate 5") + pattern
    report, terminal = run_jobs(work, "".join(f"[jobs.{name}]\n{keys}" for name, (keys, _) in jobs.items()) + good, "--price", 1)
    assert report["verdict"]["result"] == "incomplete"
    for name, (_, reason) in jobs.items():
        assert [reason in m["reason"] for m in results_of(report, name)] == [True], name
    assert {m["params"]["job"] for m in report["measurements"] if m["outcome"] == "measured"} == {"good"}
    assert "hunter2" in terminal and not holds(work / "r", "hunter2")


@pytest.mark.measures
def test_inputs_are_filled_in_and_outputs_are_kept_as_digests_and_values(work):
    report, _ = run_jobs(work, """
[jobs.sum]
prepare = ["cp", "{{folder}}/in.txt", "{{folder}}/ready.txt"]
command = ["cp", "{{folder}}/ready.txt", "{{folder}}/sums.txt"]
finish = ["cp", "{{folder}}/sums.txt", "exact.txt"]
[jobs.sum.inputs]
"in.txt" = "# 99 hunter2\\nhosts={{hosts}}, energy: -1.5D+02 +3 {{.Id}}"
[jobs.sum.outputs]
"{{folder}}/sums.txt" = {relative = 1e-6, absolute = 1e-9}
exact.txt = "digest"
""")
    exact, sums = sorted(report["output_files"], key=lambda file: file["file"])
    assert (work / "exact.txt").read_text() == "# 99 hunter2\nhosts=1, energy: -1.5D+02 +3 {{.Id}}"
    assert (exact["sha256"], exact["values"]) == (hashlib.sha256((work / "exact.txt").read_bytes()).hexdigest(), [])
    assert (sums["file"], sums["values"], sums["tolerance"]) == ("sums.txt", [1, -150, 3], {"relative": 1e-6, "absolute": 1e-9})
    assert not list(work.glob("assay-job-*")) and not holds(work / "r", "hunter2")


@pytest.mark.measures
@pytest.mark.parametrize("script, reason", [("true", "did not write"), ("echo 1 NaN >e.txt", "not a number"), ("seq 1001 >e.txt", "1001 numbers")])
def test_an_output_that_is_old_or_unusable_makes_the_run_incomplete(work, script, reason):
    (work / "e.txt").write_text("1\n")
    report, _ = run_jobs(work, f'[jobs.a]\n{shell(script)}outputs = {{"e.txt" = 0.1}}\n')
    assert report["verdict"]["result"] == "incomplete" and report["output_files"] == []
    assert [reason in m["reason"] for m in report["measurements"]] == [True]


@pytest.mark.measures
def test_only_the_same_commands_and_inputs_or_a_named_work_are_ranked_together(work):
    jobs = {"a": "", "again": "runs = 2", "input": 'inputs = {"x" = "1"}', "prepare": 'prepare = ["true"]', "named": 'work = "v2"'}
    report, _ = run_jobs(work, "".join(f'[jobs.{name}]\ncommand = ["true"]\n{key}\n' for name, key in jobs.items()))
    a, again, *others = (results_of(report, name)[0]["params"]["digest"] for name in jobs)
    assert a == again and len({a, *others}) == 4 and others[-1] == "v2"


@needs_root
@pytest.mark.measures
def test_a_job_runs_on_1_2_and_all_hosts_and_each_is_priced_for_its_hosts(work):
    # It has the name of a program beside mpirun, which must not run in its place.
    write_script(work / "bin/factor", 'hostname >>"ran-on-$1"; echo "rate $((600 * $1 / ($1 + 1)))"')
    plan = plan_with(work, """[jobs.solve]
command = ["factor", "{{hosts}}"]
rate = 'rate (\\d+)'
unit = "tokens"
ranks-per-host = 1
hosts = "doubling"
""")
    with Cluster(work, 3) as cluster:
        done = assay("run", "--plan", plan, "--hosts", "n1,n2,n3", "--remote-shell", cluster.shell, "--price", 3.6, "--out", "r", cwd=work,
                     under=cluster.on("n1"), env={"PATH": f"{work}/bin:/usr/sbin:/usr/bin:/bin"})
        assert cluster.left_behind(5) == []
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "accept", done.stderr
    assert [sorted((work / f"ran-on-{count}").read_text().split()) for count in (1, 2, 3)] == [["n1"], ["n1", "n2"], ["n1", "n2", "n3"]]
    assert {m["params"]["hosts"]: m["value"] for m in results_of(report, "solve")} == {1: 300, 2: 400, 3: 450}
    assert {m["params"]["hosts"]: m["value"] for m in results_of(report, "solve", "efficiency")} == {2: approx(2 / 3), 3: approx(0.5)}
    assert sorted(cost["value"] for cost in report["cost"] if "million tokens" in cost["unit"]) == approx([1000 / 300, 2000 / 400, 3000 / 450])


def test_plan_lists_each_job_and_number_of_hosts(work):
    plan = plan_with(work, '[jobs.b]\ncommand = ["true"]\nhosts = "doubling"\nseconds = 10\n[jobs.a]\ncommand = ["true"]\nhosts = [8, 2]\n')
    rows = [row for row in assay_json("plan", "--plan", plan, "--hosts", "n[1-6]", under=NO_NETWORK)["jobs"] if row["probe"] == "job.command"]
    assert [row["job"] or row["skipped"] for row in rows] == [
        "b on 1 host", "b on 2 hosts", "b on 4 hosts", "b on 6 hosts", "a on 2 hosts", "job a is to run on 8 hosts, but this run has 6"]
    assert rows[0]["seconds"] == approx(9)


@pytest.mark.parametrize("plan, advice", [("lammps", "apt install lammps"), ("GROMACS", "apt install gromacs"), ("llama.cpp", "ln -s FILE model.gguf")])
def test_plan_says_how_to_get_a_ready_plans_program(work, plan, advice):
    shown = assay("plan", "--plan", plan, env={"PATH": str(work)}, cwd=work).stdout
    assert advice in " ".join(shown.split()) and max(map(len, shown.splitlines())) <= 100


@pytest.mark.parametrize("keys, words", [
    ('reader = "lamps"', "Did you mean 'lammps'?"), ("rate = 'tps'", "exactly one group"), ("rate = '(['", "not a regular expression"),
    ("hosts = 1.5", "whole number"), ('hosts = "1,2"', "[1, 2, 4]"), ('ranks-per-host = "all"', '"cores" or a number'),
    ('prepare = "make all"', "Give a list"), ('prepare = ["{{rank}}"]', "Did you mean 'ranks'?"), ('log = "x"', "nothing reads its log"),
    ('units = 5\nreader = "lammps"', "Remove units"), ("time = '(1)'\nrate = '(1)'", "only one source"), ("grows = true", "Remove grows"),
    ('inputs = {"../x" = "1"}', "without a folder"), ('outputs = ["x"]', '"FILE" = "digest"'), ('outputs = {"x" = 5}', "from 0 to 0.5"),
    ('outputs = {"a/x" = 0.1, "b/x" = 0.1}', "two outputs"), ("runs = [1, 2]", "several values"), ("rnus = 2", "Did you mean 'runs'?")])
def test_a_bad_key_of_a_job_gets_its_line_and_a_remedy(work, keys, words):
    said = " ".join(refusal("plan", "--plan", plan_with(work, f'[jobs.a]\ncommand = ["true"]\n{keys}\n')).split())
    assert "jobs.toml:4: " in said and words in said


@pytest.mark.parametrize("table, words", [
    ('[[jobs]]\nname = "a"', "Write [jobs.NAME]"), ('[job]\nreader = "lammps"', "only a job with a name"), ("[job.a]\nruns = 1", "[jobs.a]"),
    ("[jobs.a]\nruns = 1", "has no command"), ('[jobs."a b"]\nruns = 1', "cannot be named"), ("[jobs.llama.cpp]\nruns = 1", "in quotes")])
def test_a_bad_table_of_a_job_gets_its_line_and_a_remedy(work, table, words):
    said = " ".join(refusal("plan", "--plan", plan_with(work, table)).split())
    assert "jobs.toml:3: " in said and words in said


def with_output(folder, values=(), sha256=None, relative=1e-6, **fields):
    tolerance = {"relative": relative, "absolute": 1e-9} if values else None
    file = {"job": "melt", "digest": "d", "file": "e.txt", "hosts": 1, "sha256": sha256 or folder.name, "tolerance": tolerance, "values": values, **fields}
    return signed_report(folder, [figure("cpu.flops", "fp64", 1e12)], provider=folder.name[0], output_files=[file])


def test_compare_says_whose_results_agree_with_the_baselines(work):
    baseline = with_output(work / "r", [100, 0])
    offers = [
        with_output(work / "a", [100, 0], sha256="r"), with_output(work / "b", [100.00005, 1e-10]), with_output(work / "c", [100.001, 0], relative=0.1),
        with_output(work / "d", [100]), with_output(work / "e"), with_output(work / "f1", [100, 0]), with_output(work / "f2", [-100, 0]),
        with_output(work / "g", [5, 5], digest="other")]
    comparison = assay_json("compare", *offers, "--baseline", baseline)
    (output,) = comparison["outputs"]
    checks = {check["offer"][0]: check for check in output["offers"]}
    assert {offer: check["result"] for offer, check in checks.items()} == {
        "r": "reference", "a": "identical", "b": "within-tolerance", "c": "differs", "d": "differs", "e": "differs", "f": "differs"}
    assert checks["b"]["difference"] == approx(5e-7) and checks["c"]["reason"] == "value 1 is 100.001, not 100"
    assert any("2 different commands or inputs" in note for note in comparison["notes"])
    assert "RESULTS DIFFER" in assay("compare", baseline, offers[2]).stdout
    agreeing = assay("compare", baseline, offers[1]).stdout
    assert "within tolerance" in agreeing and "RESULTS DIFFER" not in agreeing


def test_an_output_files_name_stays_text(work):
    reports = [with_output(work / name, file=HOSTILE, job=HOSTILE) for name in "ab"]
    page, text = (assay("compare", *reports, "--format", kind).stdout for kind in ("html", "text"))
    assert "&#60;script" in page and "<script" not in page and "\x1b" not in text


def test_cost_job_takes_the_time_on_all_hosts_and_refuses_to_choose_among_jobs(work):
    def timed(name, *runs):
        times = [figure("job.command", "wall-time", seconds, "s", params={"job": job, "hosts": hosts}) for job, hosts, seconds in runs]
        return signed_report(work / name, times, price=12, members=[{"host": "n1"}, {"host": "n2"}])

    assert assay_json("cost", "job", "--report", f"a={timed('a', ('x', 1, 3000), ('x', 2, 1800))}")["offers"][0]["cost"] == approx(6)
    assert "several jobs" in refusal("cost", "job", "--report", f"b={timed('b', ('x', 2, 3000), ('y', 2, 1800))}")
