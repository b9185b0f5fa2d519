"""Whatever a worker does, there is a signed report, and it is not an accept."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import BUILD, assay, assay_json, figures, findings, install_copy, load_report, needs_two_cpus, run, write_script

pytestmark = pytest.mark.measures
PRELUDE = """exec >"$(jq -r .channel "$1")"
figure() { echo '{"measurement": {"probe": "cpu.fft", "metric": "fp64", "unit": "FLOP/s", "samples": ['"$1"']}}'; }
finish() { echo '{"done": true}'; }
"""


def with_fake_worker(work, body):
    program = install_copy(work)
    write_script(work / "prefix/libexec/assay/assay-worker-fft", PRELUDE + body)
    return program


def is_running(pid_file):
    status = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


def test_the_well_behaved_fake_is_accepted(work):
    report = run(work, "--only", "cpu.fft", program=with_fake_worker(work, "figure 5; finish"))
    assert report["verdict"]["result"] == "accept"


@pytest.mark.parametrize(
    "body, outcome",
    [
        ("sleep 600", "timed-out"),
        ("trap '' TERM; while :; do sleep 1; done", "timed-out"),
        ("kill -STOP $$", "timed-out"),
        ("figure 5; finish; sleep 600", "timed-out"),
        ("yes noise >&2", "timed-out"),
        ("kill -SEGV $$", "crashed"),
        ("figure 5; finish; exit 1", "crashed"),
        ("head -c 100000 /dev/urandom; figure 5; finish", "failed"),
        ("cat /dev/zero", "failed"),
        ("figure 0; finish", "failed"),
        ("figure NaN; finish", "failed"),
        ("finish", "failed"),
        ("exit 0", "failed"),
    ],
)
def test_a_bad_worker_costs_its_own_probe_alone(work, body, outcome):
    report = run(work, "--only", "cpu.fft,system.syscall", grace=2, program=with_fake_worker(work, body))
    assert report["verdict"]["result"] == "incomplete"
    assert figures(report, "cpu.fft")[-1]["outcome"] == outcome
    assert figures(report, "system.syscall")[0]["outcome"] == "measured"


def test_a_hung_workers_children_die_with_it(work):
    body = f"set -m; (trap '' TERM; exec sleep 600) & echo $! >{work}/child; wait"
    run(work, "--only", "cpu.fft", grace=1, program=with_fake_worker(work, body))
    assert not is_running(work / "child")


def test_a_worker_that_was_not_built_is_incomplete(work):
    program = install_copy(work)
    (work / "prefix/libexec/assay/assay-worker-fft").unlink()
    assert figures(run(work, "--only", "cpu.fft", program=program), "cpu.fft")[0]["cause"] == "not-built"


@needs_two_cpus
def test_missing_programs_are_incomplete(work):
    report = run(work, "--only", "disk.iops,mpi.latency", under=["env", "PATH=/nonexistent"])
    assert report["verdict"]["result"] == "incomplete"
    assert {m["cause"] for m in report["measurements"]} == {"library-missing"}


def test_a_disk_that_hung_is_left_alone(work):
    program = install_copy(work)
    write_script(work / "prefix/libexec/assay/assay-worker-disk", f"echo started >>{work}/starts; sleep 600")
    report = run(work, "--only", "disk.*", grace=1, program=program)
    assert (work / "starts").read_text() == "started\n"
    assert "is not used again" in figures(report, "disk.bandwidth")[0]["reason"]


def bad_blas(fault):
    return {"LD_PRELOAD": str(BUILD / "tests/libbad_blas.so"), "FAKE_BLAS": fault}


def test_one_wrong_bit_on_one_core_rejects_and_names_the_core(work):
    core = assay_json("plan")["resources"]["cpus"][0]
    report = run(work, "--only", "cpu.gemm", env=bad_blas(f"wrong-on-cpu-{core['id']}"))
    assert report["verdict"]["result"] == "reject"
    assert [finding["subject"] for finding in findings(report, "wrong-result")] == [f"core:{core['core']}"]


def test_a_library_that_is_wrong_on_every_core_does_not_blame_the_node(work):
    if len({cpu["core"] for cpu in assay_json("plan")["resources"]["cpus"]}) < 2:
        pytest.skip("needs two cores")
    assert run(work, "--only", "cpu.gemm", env=bad_blas("wrong-everywhere"))["verdict"]["result"] == "incomplete"


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_a_fallback_of_openblas_is_corrected_unless_the_user_chose_its_kernels(work):
    (product,) = figures(run(work, "--only", "cpu.gemm", env=bad_blas("prescott")), "cpu.gemm", outcome="measured")
    assert product["details"].get("corrected_from") == (None if "OPENBLAS_CORETYPE" in os.environ else "Prescott")


def test_an_interrupted_run_still_writes_its_report(work):
    program = with_fake_worker(work, f"echo $$ >{work}/worker; exec sleep 600")
    with subprocess.Popen([program, "run", "--only", "cpu.fft,memory.*", "--out", work / "r"]) as process:
        while not (work / "worker").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 3
    assert findings(load_report(work / "r"), "interrupted")
    assert not is_running(work / "worker")


def test_the_plan_says_what_is_missing_and_how_to_get_it(work):
    program = install_copy(work)
    (program.parent.parent / "libexec/assay/assay-worker-mpi").unlink()
    fft = program.parent.parent / "libexec/assay/assay-worker-fft"
    fft.write_bytes(fft.read_bytes().replace(b"libfftw3.so", b"libfftw9.so"))
    (work / "path").mkdir()
    (work / "path/env").symlink_to("/usr/bin/env")
    done = assay("plan", "--json", "--only", "cpu.fft,cpu.flops,disk.iops,mpi.latency", program=program, cwd=work, env={"PATH": str(work / "path")})
    said = {job["probe"]: f"{job['skipped']}: {job['remedy']}" for job in json.loads(done.stdout)["jobs"]}
    assert said["cpu.flops"] == "None: None" and "package assay-mpi" in said["mpi.latency"]
    assert said["cpu.fft"].startswith("it lacks libfftw9.so.3: Install FFTW") and said["disk.iops"].startswith("it lacks fio: Install fio")
