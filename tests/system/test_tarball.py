"""The tarball on systems that have nothing else, and beside a site's own MPI and CUDA."""

import contextlib
import json
import shutil
import time

import pytest
from cluster import Cluster
from gpus import FAKES, address, uuid
from helpers import assay_json, figures, load_report, needs_root, needs_two_cpus, run, sh, write_script
from manual import block
from packages import (CACHE, assert_needs_only_glibc_2_34, debian_root, entering, from_conda, furnished, package, start_in, unmeasured,
                      unpack_tarball)
from slurm import sbatch

pytestmark = [pytest.mark.full("packages"), needs_root]
REAL_MACHINE = True


def test_every_symbol_is_in_glibc_2_34(work):
    assert_needs_only_glibc_2_34(unpack_tarball(work / "assay"))


def test_it_runs_as_the_manual_says_for_an_ordinary_user_with_only_the_glibc_of_rhel_9_and_busybox(work):
    glibc = from_conda("glibc-2.34", "--no-deps", "sysroot_linux-64=2.34") / "x86_64-conda-linux-gnu/sysroot"
    root = furnished(work / "root")
    (root / "lib64").mkdir()
    for name in ("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libresolv.so.2", "libutil.so.1"):
        shutil.copy(glibc / "lib64" / name, root / "lib64")
    (root / "bin").mkdir()
    shutil.copy(next(debian_root(work / "busybox", "busybox", "busybox-static").glob("usr/bin/busybox")), root / "bin")
    sh("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
    shutil.copy(package(".tar.gz"), root / "var/tmp")
    assert "version 2.34" in sh(*entering(root), "/lib64/libc.so.6").stdout

    commands = block("installed.md", "tar -xzf").replace("--out r\n", "--out r || [ $? = 3 ]\n")
    done = sh(*entering(root), "sh", "-ec", f"cd /var/tmp\n{commands}", timeout=1800)
    assert "lacks" not in done.stdout and "Using the bundled Open MPI 4.1" in done.stderr
    report = load_report(root / "var/tmp/r")
    assert unmeasured(report) == set() and figures(report, "mpi.allreduce", outcome="measured") and figures(report, "disk.iops", outcome="measured")


@contextlib.contextmanager
def two_bare_hosts(work):
    """Each has its own root, with a real sshd of an ordinary user. Only the first has Assay. Yields the leader's command."""
    with Cluster(work, 2) as cluster:
        sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", work / "key")
        for host in cluster.hosts:
            root = debian_root(work / host, "ssh", "coreutils", "dash", "openssh-client", "openssh-server", "tar")
            assert not [*root.rglob("libstdc++*"), *root.rglob("libmpi*")]
            shutil.copy(work / "hosts", root / "etc")
            (root / "home/.ssh").mkdir(parents=True)
            shutil.copy(work / "key", root / "home/.ssh/id_ed25519")
            shutil.copy(work / "key.pub", root / "home/.ssh/authorized_keys")
            (root / "home/.ssh/config").write_text("Port 2222\nStrictHostKeyChecking no\nLogLevel ERROR\n")
            (root / "etc/ssh/sshd_config").write_text("Port 2222\nHostKey /home/.ssh/id_ed25519\nPidFile none\nStrictModes no\n")
            sh("chown", "-R", "65534", root / "home")
            start_in(cluster.on(host) + entering(root), work / f"sshd-{host}.log", "/usr/sbin/sshd", "-De")
        unpack_tarball(work / "n1/home/assay")
        time.sleep(2)
        yield cluster, [*cluster.on("n1"), *entering(work / "n1"), "/home/assay/bin/assay", "run", "--hosts", "n1,n2", "--out", "/home/r"]


def copies(work):
    return list(work.glob("n?/var/tmp/assay-copy-*"))


@needs_two_cpus
def test_a_group_runs_the_quick_plan_from_a_copy_that_is_then_removed(work):
    with two_bare_hosts(work) as (_, leader):
        refused = sh(*leader, "--copy-to", "none", check=False)
        assert refused.returncode == 2 and "n2 has no Assay" in refused.stderr
        refused = sh(*leader, "--copy-to", "/usr", check=False)
        assert refused.returncode == 2 and "Cannot copy Assay to /usr/assay-copy-" in refused.stderr
        done = sh(*leader, "--plan", "quick", check=False, timeout=1800)
    assert "Assay is not on n2" in done.stderr and done.returncode in (0, 3), done.stdout + done.stderr
    group = load_report(work / "n1/home/r")
    assert unmeasured(group) == set() and figures(group, "tcp.latency", outcome="measured") and figures(group, "mpi.allreduce", outcome="measured")
    for host in ("n1", "n2"):
        report = json.loads((work / f"n1/home/r/nodes/{host}/report.json").read_text())
        assert unmeasured(report) == set() and figures(report, "cpu.gemm", outcome="measured")
    assert copies(work) == []


@needs_two_cpus
def test_the_copies_go_when_the_leader_is_killed(work):
    with two_bare_hosts(work) as (cluster, leader):
        process = start_in(leader, work / "leader.log", "--plan", "standard")
        deadline = time.monotonic() + 300
        while not cluster.named("n2", "assay-worker") and time.monotonic() < deadline:
            time.sleep(0.2)
        assert len(copies(work)) == 2, (work / "leader.log").read_text()
        process.kill()
        process.wait()
        while copies(work) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert copies(work) == []


@needs_two_cpus
def test_under_slurm_it_copies_itself_through_srun(work):
    program = unpack_tarball(work / "assay") / "bin/assay"
    (work / "copies").mkdir()
    sbatch(work, f"{program} run --plan quick --only system.syscall,tcp.latency --copy-to {work}/copies --out r",
           mounts={"n2": f"mount -t tmpfs none {work}/assay"})
    assert "Assay is not on n2" in (work / "job.log").read_text()
    assert figures(load_report(work / "r"), "tcp.latency", subject="n1>n2", outcome="measured") and not list((work / "copies").iterdir())


def test_the_sites_open_mpi_is_preferred_and_another_mpi_is_passed_over(work):
    program = unpack_tarball(work / "assay") / "bin/assay"
    write_script(work / "mpich/mpirun", "echo 'HYDRA build details:'")
    newer = from_conda("openmpi-5", "openmpi=5") / "bin"
    for env, said in [({}, "the site's Open MPI"), ({"PATH": f"{newer}:/usr/bin"}, "the site's Open MPI 5"), ({"ASSAY_MPI": "bundled"}, "because ASSAY_MPI asks for it"),
                      ({"PATH": f"{work}/mpich:/usr/bin"}, "mpich/mpirun is not Open MPI 4 or 5")]:
        report = run(work, "--only", "mpi.latency", program=program, env=env)
        assert said in report["run"]["versions"]["mpi"] and figures(report, "mpi.latency", outcome="measured"), env


@pytest.mark.parametrize("driver, has, lacks", [(13000, (12, 13), None), (13000, (12,), None), (12080, (12, 13), None), (12080, (13,), "libcublasLt.so.12")])
def test_the_gpu_worker_suits_the_driver_and_the_libraries_that_pip_installed(work, driver, has, lacks):
    program = unpack_tarball(work / "assay") / "bin/assay"
    sh("/usr/bin/python3", "-m", "venv", "--without-pip", work / "venv")
    for version in has:
        folder = next(work.glob("venv/lib/*/site-packages")) / f"nvidia/cu{version}/lib"
        folder.mkdir(parents=True)
        for stub in (CACHE / f"cuda/amd64/cuda{version}/link").glob("*.so"):
            shutil.copy(stub, folder / sh("patchelf", "--print-soname", stub).stdout.strip())
    (work / "gpus/0").mkdir(parents=True)
    for name, value in {"uuid": uuid(0), "address": address(0), "cuda-version": driver}.items():
        (work / "gpus/0" / name).write_text(f"{value}\n")
    # This machine's own CUDA is hidden.
    under = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none /usr/local; mount --bind /dev/null /etc/ld.so.cache; exec "$@"', "-"]
    options = {"program": program, "under": under, "env": {"ASSAY_FAKE_GPUS": str(work / "gpus"), "LD_LIBRARY_PATH": str(FAKES), "PATH": f"{work}/venv/bin:/usr/bin",
                                                           "CUDA_HOME": "/nowhere", "CUDA_PATH": "/nowhere", "LD_DEBUG_OUTPUT": str(work / "loaded"), "LD_DEBUG": "files"}}
    (job,) = assay_json("plan", "--only", "gpu.flops", **options)["jobs"]
    assert lacks in job["skipped"] if lacks else job["skipped"] is None
    if not lacks:
        run(work, "--only", "gpu.flops", **options)
        (started,) = {version for version in (12, 13) for log in work.glob("loaded.*") if f"transferring control: {work}/assay/libexec/assay/cuda{version}/" in log.read_text()}
        assert started == max(version for version in has if version <= driver // 1000)
