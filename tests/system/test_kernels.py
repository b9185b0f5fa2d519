"""The kernels of other CPUs, under qemu-user."""

import platform
import re

import pytest
from helpers import BUILD, TOP, sh

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")
REAL_MACHINE = True


def kernels_run(*command):
    return {tuple(line.split()[1:3]) for line in sh(*command).stdout.splitlines() if line.startswith("ok ")}


@pytest.fixture(scope="module")
def arm_check(tmp_path_factory):
    """Cross-compiled, each file with the instructions that the kernels' own CMakeLists.txt gives it."""
    work = tmp_path_factory.mktemp("arm")
    extensions = dict(re.findall(r'\(arm/(\S+) PROPERTIES COMPILE_OPTIONS "(\S+)"', (TOP / "kernels/cpu/CMakeLists.txt").read_text()))
    for source in [TOP / "tests/kernels/check.cpp", TOP / "kernels/cpu/portable.cpp", *(TOP / "kernels/cpu/arm").glob("*.cpp")]:
        sh("aarch64-linux-gnu-g++", "-std=c++20", "-O2", "-Wall", "-Wextra", "-Werror", extensions.get(source.name, "-march=armv8-a"),
           "-I", TOP, "-c", source, cwd=work)
    sh("aarch64-linux-gnu-g++", "-static", *work.glob("*.o"), "-o", work / "check")
    return work / "check"


SVE = {("sve", what) for what in ("fp64", "fp32", "int8", "copy", "scale", "add", "triad", "read", "write")}


@pytest.mark.measures
def test_an_arm_cpu_gets_only_kernels_that_it_can_run(arm_check):
    baseline = kernels_run("qemu-aarch64", "-cpu", "cortex-a53", arm_check)
    assert {("neon", "fp64"), ("neon", "fp32"), ("neon", "triad")} <= baseline and {name for name, _ in baseline} == {"neon", "portable"}
    assert kernels_run("qemu-aarch64", "-cpu", "max,sve=off", arm_check) - baseline == {("neon-dot", "int8"), ("neon-bf16", "bf16")}
    assert kernels_run("qemu-aarch64", "-cpu", "a64fx,sve-default-vector-length=16", arm_check) - baseline == SVE


@pytest.mark.measures
@pytest.mark.parametrize("bits", [128, 256, 384, 512])
def test_sve_kernels_compute_the_right_results_at_any_vector_length(arm_check, bits):
    done = sh("qemu-aarch64", "-cpu", f"max,sve-default-vector-length={bits // 8}", arm_check)
    assert {tuple(line.split()[1:3]) for line in done.stdout.splitlines() if line.startswith("ok sve")} == SVE | {
        ("sve2", "int8"), ("sve-i8mm", "int8"), ("sve-bf16", "bf16")}
    assert f"ok sve fp64 {24 * bits // 64}\n" in done.stdout


@pytest.mark.parametrize("cpu, names", [("qemu64", {"portable", "sse2"}), ("Haswell", {"portable", "sse2", "avx2"})])
def test_an_older_x86_cpu_gets_only_kernels_that_it_can_run(cpu, names):
    assert {name for name, _ in kernels_run("qemu-x86_64", "-cpu", cpu, BUILD / "tests/kernel_check")} == names
