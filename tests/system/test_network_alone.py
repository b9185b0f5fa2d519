"""The network probes and whole jobs on one machine, over loopback."""

import pytest
from helpers import NO_NETWORK, assay, assay_json, figures, load_report, needs_two_cpus, run

pytestmark = pytest.mark.measures


@needs_two_cpus
@pytest.mark.parametrize("provider", ["tcp", "shm"])
def test_libfabric_providers(work, provider):
    report = run(work, "--only", "fabric.messages", "--fabric-provider", provider, seconds=1)
    assert report["verdict"]["result"] == "accept"
    assert all(m["details"]["provider"].startswith(provider) for m in report["measurements"])


@needs_two_cpus
def test_a_provider_that_is_not_there_is_incomplete(work):
    report = run(work, "--only", "fabric.messages", "--fabric-provider", "nonesuch")
    assert {m["cause"] for m in report["measurements"]} == {"library-missing"}


@needs_two_cpus
def test_the_solver_gives_the_same_bits_on_any_count_of_ranks_and_any_platform(work):
    reports = [run(work, "--only", "job.cg"), run(work, "--only", "job.cg", under=["taskset", "-c", assay_json("plan")["resources"]["cpus"][0]["id"]])]
    solves = [figures(report, "job.cg", "time")[0]["details"] for report in reports]
    assert solves[0]["ranks"] > solves[1]["ranks"] == 1
    assert solves[0]["digest"] == solves[1]["digest"] == "3e84aebb31a2eef0"


def own_job(work, command):
    (work / "job.toml").write_text(f'probes = ["job.command"]\n[job]\ncommand = {command}\nunits = 5000\nunit = "tokens"\nruns = 2\n')
    assay("run", "--plan", "job.toml", "--price", "3600", "--out", "r", cwd=work)
    return load_report(work / "r")


def test_the_users_own_job_is_timed_and_priced(work):
    report = own_job(work, """["sh", "-c", 'echo "$0" >>runs', "$(not run)"]""")
    assert (work / "runs").read_text() == "$(not run)\n" * 2
    seconds = figures(report, "job.command", "wall-time")[0]["value"]
    costs = {cost["metric"]: (cost["value"], cost["unit"]) for cost in report["cost"]}
    assert costs["per-job"] == (pytest.approx(seconds), "USD/job")
    assert costs["per-million-units"] == (pytest.approx(seconds * 200), "USD/million tokens")


def test_two_commands_of_one_program_are_two_jobs(work):
    for name, seconds in (("a", 0.01), ("b", 0.2)):
        (work / name).mkdir()
        own_job(work / name, f'["sleep", "{seconds}"]')
    assert "a different job" in assay("cost", "job", "--report", f"a={work}/a/r", "--report", f"b={work}/b/r").stderr


def test_a_job_that_fails_is_not_priced_and_its_output_stays_out_of_the_report(work):
    (work / "token").write_text("hunter2")
    (work / "job.toml").write_text('probes = ["job.command"]\n[job]\ncommand = ["sh", "-c", "cat token >&2; exit 7"]\n')
    done = assay("run", "--plan", "job.toml", "--price", "3600", "--out", "r", cwd=work)
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "incomplete" and "status 7" in report["measurements"][0]["reason"]
    assert "hunter2" in done.stderr and not any(b"hunter2" in file.read_bytes() for file in (work / "r").iterdir())
    assert [cost["metric"] for cost in report["cost"]] == ["run"]


def test_a_hostfile_reads_as_people_save_it(work):
    (work / "hosts").write_bytes("Hostname\r\nn1 slots=8\r\n\r\n# spare\r\nN1\r\n n2:4 ; # rack b\r\ngpu[09-10, 12]\r\n".encode("utf-16"))
    jobs = assay_json("plan", "--hostfile", work / "hosts", under=NO_NETWORK)["jobs"]
    assert [job["subject"] for job in jobs if job["probe"] == "group.host"] == ["n1", "n2", "gpu09", "gpu10", "gpu12"]
    for line, message in [("-oProxyCommand", "is not a host name"), ("n[4-1]", "no range of numbers"), ("Rack 4 hosts", "more than a host")]:
        (work / "hosts").write_text(f"n1\n{line}\n")
        done = assay("plan", "--hostfile", work / "hosts")
        assert done.returncode == 2 and "hosts:2: " in done.stderr and message in done.stderr
