"""The bundle that ci/gpu-check packs, with simulated workers in it and scripts in the place of PyTorch and JAX."""

import json
import re
import shutil
import sys

import pytest
from accelerators import scripted_python
from gpus import FAKES, HOST, MEMORY, PRODUCT, WORKERS, Gpus, needs_nvml
from helpers import TOP, assay, sh, write_script

pytestmark = [needs_nvml, pytest.mark.skipif(not (WORKERS / "assay-worker-nccl").exists(), reason="no CUDA toolkit, or no NCCL")]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    archive = tmp_path_factory.mktemp("gpu-check") / "bundle.tar.gz"
    sh(TOP / "ci/gpu-check", "--pack-only", archive)
    assert archive.stat().st_size < 50e6
    return archive


@pytest.fixture
def bundle(packed, work):
    sh("tar", "-xf", packed, cwd=work)
    return work / "gpu-check"


def test_it_holds_every_library_but_the_runtimes_and_nvidias_and_says_when_there_is_no_gpu(bundle, work):
    for program in [bundle / "bin/assay", *(bundle / f"libexec/assay/assay-worker-{name}" for name in ("nvml", "gpu", "nccl", "cpu", "blas", "fft", "disk"))]:
        found = re.findall(r"(\S+)\.so\S* => (\S+)", sh("ldd", program, env={"LD_LIBRARY_PATH": str(bundle / "lib")}).stdout)
        outside = {name for name, path in found if not path.startswith(str(bundle))}
        assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libcublasLt", "libcufft", "libnccl"}
    done = sh(sys.executable, bundle / "check", check=False, cwd=work, env={"LD_LIBRARY_PATH": str(FAKES)})
    assert done.returncode == 1 and "No GPU could be measured" in done.stderr


def test_its_xla_worker_runs_and_a_missing_jax_only_leaves_those_probes_out(bundle, work):
    write_script(work / "python", f'exec {sys.executable} -S "$@"')
    script = f"import pathlib, runpy; print(runpy.run_path('{bundle}/check')['check_xla'](pathlib.Path('out'), 'quick', '{work}/python', {{}}, {{}}))"
    said = sh(sys.executable, "-c", script, cwd=work).stdout
    assert "The XLA probes are left out: it lacks the Python package jax" in said and said.endswith("True\n")


@pytest.mark.full("system")
def test_it_prints_ratios_and_fails_on_a_missed_target(bundle, work):
    gpus = Gpus(work, 1, {0: {"bus_bits": 8, "max_clock": 525}})
    for name in ("gpu", "nccl"):
        shutil.copy(FAKES / f"simulated-worker-{name}", bundle / f"libexec/assay/assay-worker-{name}")
    peer = {"bf16": PRODUCT / 1.25, "copy": MEMORY, "to-device": HOST, "to-host": 2 * HOST}
    (bundle / "torch_peer.py").write_text(f"import json; print(json.dumps({peer}))")
    (work / "short.toml").write_text("seconds = 0.3")
    python = scripted_python(work, rates={"xla.gemm": 0.9 * PRODUCT, "xla.memory-bandwidth": 0.8 * MEMORY, "xla.transfer": 0.7 * HOST})
    done = sh(sys.executable, bundle / "check", "--plan", "short.toml", "--rounds", "1", "--python", python, check=False, cwd=work, env=gpus.env)
    assert re.findall(r"^xla\.\S+ ([\w-]+) .* (\d\.\d\d)$", done.stdout, re.M) == [
        ("bf16", "0.90"), ("copy", "0.80"), ("to-device", "0.70"), ("to-host", "0.70")], done.stdout + done.stderr
    assert re.findall(r"(\d\.\d\d)  \S+ \S+ (met|MISSED|shown)", done.stdout) == [
        ("1.25", "met"), ("1.00", "met"), ("0.95", "shown"), ("1.00", "met"), ("0.50", "MISSED")], done.stdout + done.stderr
    assert done.returncode == 1 and "FAILED" not in done.stdout and gpus.changes(0) == []
    gpu_probes = {probe["name"] for probe in json.loads(assay("list", "--json").stdout)["probes"] if probe["worker"] in ("gpu", "nccl", "xla")}
    assert set(re.findall(r"^(\w+\.[\w-]+) ", done.stdout, re.M)) == gpu_probes
    assert re.search(r"The whole run: (ACCEPT|INCOMPLETE)\. Ran \d\d probes", done.stdout), done.stdout
