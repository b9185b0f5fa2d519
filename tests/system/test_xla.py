"""The XLA worker on the real JAX, with four CPU devices."""

import json
import os
import re
from pathlib import Path

import pytest
from accelerators import TPU_V5E, TRAINIUM, Host, scripted_python, slot
from cluster import Cluster
from gpus import Gpus, faults, needs_nvml, uuid
from helpers import TOP, figures, findings, needs_root, needs_two_cpus, run, sh, write_script
from pytest import approx

pytestmark = pytest.mark.full("xla")
CACHE = Path(os.environ.get("ASSAY_CACHE", Path.home() / ".cache/assay"))
PYTHON = CACHE / "jax/bin/python"
WORKER = TOP / "suite/worker/xla"
FOUR = {"JAX_NUM_CPU_DEVICES": "4"}
DEVICES = [f"xla-cpu-{number}" for number in range(4)]


def faulty_python(work, fault):
    write_script(work / "python", f'exec {PYTHON} -B {TOP}/tests/fakes/faulty_jax.py {fault} "$@"')
    return work / "python"


def messages(report):
    return " ".join(finding["message"] for finding in report["verdict"]["findings"])


def test_every_probe_runs_and_cpu_devices_are_neither_accepted_nor_priced(work):
    report = run(work, "--only", "xla", "--python", PYTHON, "--price", "2", env=FOUR)
    assert faults(report) == {("incomplete", "xla-on-cpu", "node")} and [cost["metric"] for cost in report["cost"]] == ["run"]
    assert {(m["metric"], m["cause"]) for m in report["measurements"] if m["outcome"] != "measured"} == {("fp8", "not-applicable")}
    assert all("cpu-device" in m["marks"] and len(m["samples"]) >= 6 for m in report["measurements"] if m["outcome"] == "measured")
    assert [(m["params"]["mode"], m["subject"]) for m in figures(report, "xla.gemm", "bf16")] == [(mode, one) for mode in ("burst", "sustained") for one in DEVICES]
    for probe, metric in [("xla.memory-bandwidth", "copy"), ("xla.transfer", "to-device"), ("xla.transfer", "to-host")]:
        assert [m["subject"] for m in figures(report, probe, metric)] == DEVICES
    # A copy that only shared its source's memory would seem to be far faster.
    assert all(m["value"] < 1e11 for m in figures(report, "xla.transfer"))
    time, bus = (figures(report, "xla.allreduce", metric)[-1] for metric in ("time", "bus-bandwidth"))
    assert bus["samples"] == approx([1.5 * bus["params"]["bytes"] / seconds for seconds in time["samples"]]) and bus["details"]["accelerators"] == 4
    assert figures(report, "xla.step", "rate")[0]["params"]["unit"] == "tokens"
    assert figures(report, "xla.step", "share-of-peak")[0]["params"]["peak"] == "measured-gemm"


@needs_root
@needs_two_cpus
def test_an_all_reduce_runs_between_two_hosts_and_crosses_their_link(work):
    with Cluster(work, 2) as cluster:
        report = cluster.run("--only", "xla.allreduce", "--python", PYTHON, env=FOUR)
        sent = json.loads(cluster.inside("n2", "ip", "-j", "-s", "link", "show", "eth0").stdout)[0]["stats64"]["tx"]["bytes"]
        assert cluster.left_behind(5) == []
    largest = figures(report, "xla.allreduce", "bus-bandwidth", outcome="measured")[-1]
    assert (largest["details"]["hosts"], largest["details"]["ranks"], largest["marks"]) == (2, 8, ["cpu-device"])
    assert sent > len(largest["samples"]) * largest["params"]["bytes"] and report["verdict"]["result"] == "incomplete"


@needs_root
@needs_two_cpus
@needs_nvml
def test_a_groups_all_reduce_uses_only_the_chosen_gpus(work):
    gpus = Gpus(work, 3)
    with Cluster(work, 2) as cluster:
        for host in cluster.hosts:
            with (work / f"{host}.env").open("a") as variables:
                variables.writelines(f"{name}={value}\n" for name, value in gpus.env.items())
        cluster.run("--only", "xla.allreduce", "--gpus", "1,2", "--python", scripted_python(work), program=gpus.program, env=gpus.env)
    script = f"""import os, pathlib, assay_xla.environment as e
for place in range(2):
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    e.prepare_environment(e.Job.read(pathlib.Path(f"{work}/xla.allreduce-2-{{place}}.json")))
    print(os.environ["CUDA_VISIBLE_DEVICES"])"""
    assert sh(PYTHON, "-Bc", script, cwd=WORKER).stdout.split() == [f"{uuid(1)},{uuid(2)}"] * 2


def test_a_plug_in_that_fails_to_load_is_named(work):
    (work / "jax_plugins").mkdir()
    (work / "jax_plugins/broken.py").write_text('def initialize():\n    raise OSError("libvendor.so.7: cannot open shared object file")\n')
    report = run(work, "--only", "xla.gemm", "--python", PYTHON, env={"PYTHONPATH": str(work)})
    assert report["verdict"]["result"] == "incomplete" and re.search("a plug-in of JAX failed to load.*libvendor.so.7", messages(report))
    assert {m["cause"] for m in report["measurements"]} == {"library-missing"}


@needs_root
def test_an_accelerator_without_its_plug_in_does_not_fall_back_to_the_cpu(work):
    report = Host(work, TRAINIUM, 2).run("--only", "xla.gemm", python=PYTHON)
    assert report["verdict"]["result"] == "incomplete" and "JAX cannot use its neuron back end" in messages(report)
    assert {m["cause"] for m in report["measurements"]} == {"library-missing"}


def test_a_hang_is_named_and_jax_is_not_started_again(work):
    report = run(work, "--only", "xla.memory-bandwidth,xla.transfer", "--python", faulty_python(work, "hang"), grace=0.5)
    assert report["verdict"]["result"] == "incomplete" and "JAX hung in an earlier probe" in messages(report)
    assert {m["outcome"] for m in figures(report, "xla.memory-bandwidth")} == {"timed-out"}


@pytest.mark.parametrize("fault, probe, subject, said", [
    ("wrong-product", "xla.gemm", DEVICES[1], "differs from the host's"), ("late-wrong-product", "xla.gemm", DEVICES[1], "repeated product changed"),
    ("folded-product", "xla.gemm", DEVICES[1], "differs from the host's"), ("wrong-word", "xla.memory-bandwidth", DEVICES[1], "1 words of its memory"),
    ("skipped-pass", "xla.memory-bandwidth", DEVICES[1], "had the wrong value"), ("wrong-copy", "xla.transfer", DEVICES[1], "arrived changed"),
    ("wrong-sum", "xla.allreduce", "node", "gave a wrong sum"), ("drifting-loss", "xla.step", "node", "another loss or gradient")])
def test_a_wrong_result_rejects_its_device_alone(work, fault, probe, subject, said):
    report = run(work, "--only", probe, "--python", faulty_python(work, fault), env={"JAX_NUM_CPU_DEVICES": "2"})
    assert report["verdict"]["result"] == "reject"
    assert [(f["subject"], said in f["message"]) for f in findings(report, "wrong-result")] == [(subject, True)]
    assert subject == "node" or figures(report, probe, subject=DEVICES[0], outcome="measured")


def test_a_wrong_gradient_is_laid_to_the_software(work):
    report = run(work, "--only", "xla.step", "--python", faulty_python(work, "wrong-gradient"))
    assert report["verdict"]["result"] == "incomplete" and "the gradient gave a wrong result" in messages(report)


@needs_root
@pytest.mark.parametrize("model, count, waived, due", [
    (TPU_V5E, 4, [1], {slot(0): "0", slot(2): "2", slot(3): "3"}), (TRAINIUM, 2, [], {slot(0): "0 1", slot(1): "2 3"}),
    (TRAINIUM, 4, [], {}), (TPU_V5E, 2, [], {})])
def test_devices_are_matched_in_the_order_of_the_bus_and_only_at_the_exact_count(work, model, count, waived, due):
    waivers = [word for number in waived for word in ("--waive", slot(number))]
    report = Host(work, model, count).run("--only", "xla.memory-bandwidth", *waivers, python=faulty_python(work, "cpus-as-accelerators"), env=FOUR)
    assert {m["subject"]: m["details"]["jax_devices"] for m in report["measurements"] if m["outcome"] == "measured"} == due
    assert report["verdict"]["result"] == "incomplete" and (f"JAX shows 4 devices, but {count} accelerators" in messages(report)) == (not due)


def test_the_compiler_keeps_all_the_work_that_is_counted():
    """XLA's own count of what is left after it has optimised each program."""
    script = """import json, jax, jax.numpy as jnp, numpy as np
from assay_xla import gemm, memory_bandwidth, step

def cost(program, *arguments):
    return program.lower(*arguments).compile().cost_analysis()

square, words, model = jnp.ones((512, 512), jnp.bfloat16), jnp.ones((8, 8192)), step.FOR_CPUS
tokens = jnp.ones((model.batch, model.sequence + 1), jnp.int32)
training = cost(jax.jit(step.train, static_argnums=0), model, model.random_weights(np.random.default_rng()), tokens, 0.01)
print(json.dumps([cost(gemm.Gemm._program, square, square)["flops"] / (2 * 512**3),
                  cost(memory_bandwidth.advance, words, 1.0)["bytes accessed"] / (2 * words.nbytes),
                  training["flops"] / (model.operations_per_token * model.batch * model.sequence)]))"""
    shares = json.loads(sh(PYTHON, "-Bc", script, cwd=WORKER).stdout)
    assert all(1 <= share < 1.25 for share in shares), shares


def test_the_worker_fits_the_types_of_jax():
    """Some of JAX's own functions have no annotations."""
    done = sh(PYTHON, "-m", "mypy", "--strict", "--untyped-calls-exclude=jax", "--cache-dir", CACHE / "mypy-jax", "assay_xla", cwd=WORKER, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
