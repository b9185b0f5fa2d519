"""TPUs, Trainium and AMD GPUs, on made-up hosts and without JAX. test_xla.py runs the real worker."""

import os
import shutil
import sys

import pytest
from accelerators import MI250, MI300X, TPU7X, TPU_V5E, TRAINIUM, Host, scripted_python, slot
from buying import figure, refusal, signed_report, write_demand
from deciding import SIGNER, job_results, offer_report
from fleets import node_report
from gpus import Gpus, faults, needs_nvml
from helpers import TOP, assay_json, figures, findings, needs_root, run, sh, write_script
from pytest import approx

PROBES = ["xla.gemm", "xla.memory-bandwidth", "xla.transfer", "xla.allreduce", "xla.step"]
HALVES = [f"0000:00:0{chip}.{half}" for chip in range(4, 8) for half in (0, 1)]


@pytest.fixture
def bare_python(work):
    write_script(work / "python", f'exec {sys.executable} -S "$@"')
    return work / "python"


def xla_jobs(plan):
    return [job for job in plan["jobs"] if job["probe"].startswith("xla.")]


def costs(report):
    return {cost["metric"]: cost["value"] for cost in report["cost"] if cost["metric"] != "run"}


@pytest.mark.measures
@pytest.mark.parametrize("is_there, said", [(True, "cannot import JAX: No module named 'jax'"), (False, "which --python names, is not a program")])
def test_a_missing_jax_is_named(work, bare_python, is_there, said):
    report = run(work, "--only", "xla.gemm", "--python", bare_python if is_there else work / "absent")
    assert report["verdict"]["result"] == "incomplete" and said in findings(report, "not-measured")[0]["message"]
    assert {m["cause"] for m in figures(report, "xla.gemm")} == {"library-missing"}


def test_the_probes_run_without_an_accelerator_only_if_they_are_named(bare_python):
    assert xla_jobs(assay_json("plan")) == []
    assert [job["probe"] for job in xla_jobs(assay_json("plan", "--only", "xla", "--python", bare_python))] == PROBES


@needs_root
@pytest.mark.parametrize("model, count, name, platform, package", [
    (TPU_V5E, 4, "TPU v5e", "tpu", "jax[tpu]"), (MI300X, 8, "AMD Instinct MI300X", "rocm", "jax[rocm7-local]"),
    (TRAINIUM, 1, "AWS Trainium", "neuron", "jax-neuronx[stable]")])
def test_a_host_has_its_inventory_and_its_plan_names_the_missing_package(work, bare_python, model, count, name, platform, package):
    host = Host(work, model, count)
    inventory = host.ask("inventory")["inventory"]
    assert [(gpu["address"], gpu["model"], gpu["xla_platform"]) for gpu in inventory["gpus"]] == [(address, name, platform) for address in host.addresses]
    assert inventory["untestable"] == []
    plan = host.ask("plan", "--python", bare_python)
    assert [job["probe"] for job in xla_jobs(plan)] == [probe for probe in PROBES if count > 1 or probe != "xla.allreduce"]
    assert all("lacks the Python package jax" in job["skipped"] and f"pip install '{package}'" in job["remedy"] for job in xla_jobs(plan))
    assert not any(job["probe"].startswith(("gpu.", "nccl.")) for job in plan["jobs"])


@needs_root
def test_a_healthy_mi300x_node_is_described_accepted_and_priced(work):
    report = Host(work, MI300X, 8).run("--only", "xla", "--price", "36")
    assert report["verdict"]["result"] == "accept"
    last = report["inventory"]["gpus"][7]
    assert (last["serial"], last["vbios"], last["memory_bytes"], last["power_limit_watts"]) == ("692347", "113-M3000100-102", 192 << 30, 750)
    assert {mark["probe"] for mark in report["expectations"] if "baseline for" in mark["basis"]} == set(PROBES) - {"xla.step"}
    assert costs(report) == approx({"per-gpu-hour": 4.5, "per-pflop-bf16": 0.01 / 8, "per-pflop-fp8": 0.01 / 8, "per-tb-moved-gpu": 0.01 / 32,
                                    "per-million-tokens": 0.1})


@needs_root
def test_faults_that_arise_on_amd_gpus_are_named(work):
    host = Host(work, MI300X, 8)
    planted = {f"bus/{slot(0)}/ras/umc_err_count": "ue: 1\nce: 0\nde: 0", f"bus/{slot(1)}/ras/xgmi_wafl_err_count": "ue: 2\nce: 0",
               f"bus/{slot(2)}/ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R", f"bus/{slot(3)}/ras/gfx_err_count": "ue: 0\nce: 3",
               f"bus/{slot(4)}/ras/umc_err_count": "ue: 0\nce: 0\nde: 1"}
    host.put({f"later/{name}": text for name, text in planted.items()})
    host.put({"log": f"3,1,1,-;amdgpu {slot(5)}: amdgpu: GPU reset begin!\n3,2,2,-;amdgpu {slot(6)}: amdgpu: GPU reset(1) failed"})
    report = host.run("--only", "xla.gemm", during="cp -r later/bus .; cat log >>dev/kmsg")
    assert faults(report) == {("reject", "gpu-ecc", slot(0)), ("reject", "xgmi-errors", slot(1)), ("reject", "gpu-row-remap", slot(2)),
                              ("reject", "gpu-ecc", slot(4)), ("incomplete", "gpu-reset", slot(5)), ("reject", "gpu-lost", slot(6))}
    assert [f["subject"] for f in findings(report, "gpu-ecc") if f["severity"] == "warning"] == [slot(3)]


@needs_root
def test_old_faults_and_heat_of_amd_gpus_are_named(work):
    host = Host(work, MI300X, 8)
    host.put({f"bus/{slot(0)}/ras/umc_err_count": "ue: 1\nce: 0\nde: 0", f"bus/{slot(1)}/ras/umc_err_count": "ue: 0\nce: 900\nde: 0",
              f"bus/{slot(2)}/ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : P", f"bus/{slot(3)}/ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : F",
              f"bus/{slot(4)}/hwmon/hwmon4/temp2_input": 100000})
    report = host.run("--only", "xla.gemm")
    # How many readings were too hot, and so how severe that is, depends on the length of the run.
    assert [f["subject"] for f in findings(report, "gpu-hot")] == [slot(4)]
    assert {fault for fault in faults(report) if fault[1] != "gpu-hot"} == {
        ("incomplete", "gpu-ecc", slot(0)), ("incomplete", "gpu-row-remap", slot(2)), ("reject", "gpu-row-remap", slot(3))}


@needs_root
@pytest.mark.parametrize("has_counters, has_log", [(True, False), (False, True), (False, False)])
def test_an_amd_gpu_needs_its_counters_or_the_kernel_log(work, has_counters, has_log):
    host = Host(work, MI300X, 2)
    if not has_counters:
        shutil.rmtree(work / f"bus/{slot(1)}/ras")
    if not has_log:
        (work / "dev/kmsg").unlink()
    assert faults(host.run("--only", "xla.gemm")) == (set() if has_counters or has_log else {("incomplete", "gpu-errors-unwatched", "node")})


@needs_root
@pytest.mark.parametrize("model, severity", [(MI300X, "incomplete"), (TPU_V5E, "reject")])
def test_a_missed_baseline_rejects_only_where_xla_is_the_vendors_own_compiler(work, model, severity):
    report = Host(work, model, 1).run("--only", "xla.memory-bandwidth", rates={"xla.memory-bandwidth": 1e11})
    assert faults(report) == {(severity, "slow-gpu-memory", slot(0))}
    assert ("slower than the vendor's library" in findings(report, "slow-gpu-memory")[0]["message"]) == (model == MI300X)


@needs_root
def test_an_amd_gpu_that_is_slower_than_its_peers_is_rejected(work):
    assert faults(Host(work, MI300X, 8).run("--only", "xla.memory-bandwidth", shares={slot(5): 0.75})) == {("reject", "odd-gpu", slot(5))}


@needs_root
def test_an_all_reduce_has_the_pass_mark_of_as_many_accelerators_as_ran(work):
    host = Host(work, MI300X, 8)
    slow = {"xla.allreduce": 1e11}
    assert faults(host.run("--only", "xla.allreduce", rates=slow)) == {("incomplete", "slow-collective", "node")}
    report = host.run("--only", "xla.allreduce", rates=slow, absent=host.addresses[4:])
    assert faults(report) == {("incomplete", "no-baseline", "node")} and "gpus 4 x AMD Instinct MI300X" in findings(report, "no-baseline")[0]["remedy"]


@needs_root
@pytest.mark.parametrize("env, withheld, kept", [
    ({"ROCR_VISIBLE_DEVICES": "0,GPU-0ABCD00000000001,9,1"}, [], [1, 3]), ({"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "0"}, [], [2]),
    ({"ROCR_VISIBLE_DEVICES": "3,2", "CUDA_VISIBLE_DEVICES": "0"}, [], [0]), ({"ROCR_VISIBLE_DEVICES": "0,1"}, [2, 3], [0, 1]),
    ({"ROCR_VISIBLE_DEVICES": ""}, [], []), ({}, [0, 1, 2, 3], [0, 1, 2, 3])])
def test_amd_gpus_that_this_job_was_not_given_are_left_out(work, env, withheld, kept):
    host = Host(work, MI300X, 4)
    for number in withheld:
        (work / f"dev/dri/renderD{128 + 8 * number}").unlink()
    assert [gpu["left_out"] for gpu in host.ask("inventory", env=env)["inventory"]["gpus"]] == [
        None if number in kept else "not-given" if number in withheld else "not-visible" for number in range(4)]


@needs_root
def test_amd_gpus_that_were_left_out_are_neither_measured_judged_nor_priced(work):
    host = Host(work, MI300X, 8)
    host.put({f"bus/{slot(0)}/ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : F"})
    arguments, env = ["--only", "xla.gemm,xla.step", "--price", "36"], {"ROCR_VISIBLE_DEVICES": "0,1"}
    report = host.run(*arguments, env=env)
    assert [device["address"] for device in host.job("xla.step")["xla"]["devices"]] == [slot(6), slot(7)]
    assert faults(report) == set() and report["verdict"]["caveats"][0] == "This verdict covers only 2 of 8 GPUs." and costs(report) == {}
    assert costs(host.run(*arguments, "--label", "gpus=8", env=env)) == approx(
        {"per-gpu-hour": 4.5, "per-pflop-bf16": 0.01 / 8, "per-pflop-fp8": 0.01 / 8, "per-million-tokens": 0.1 / 4})


@needs_root
def test_the_worker_is_told_of_a_waived_tpu_in_its_place_on_the_bus(work):
    host = Host(work, TPU_V5E, 4)
    report = host.run("--only", "xla.memory-bandwidth", "--waive", slot(1))
    assert [(device["subject"], device["address"]) for device in host.job("xla.memory-bandwidth")["xla"]["devices"]] == [
        ("" if address == slot(1) else address, address) for address in host.addresses]
    assert faults(report) == set() and [f["subject"] for f in findings(report, "untestable-accelerator")] == [slot(1)]


@needs_root
@pytest.mark.parametrize("model, addresses", [(TPU7X, HALVES), (MI250, 8)])
def test_two_pci_devices_that_are_sold_as_one_are_priced_as_one(work, model, addresses):
    (work / "prices.csv").write_text("provider,price,unit,date\nacme,9,GPU-hour,2026-04-23\n")
    report = Host(work, model, addresses).run("--only", "xla.gemm", "--prices", work / "prices.csv", "--label", "provider=acme")
    assert report["cost"][0]["price"]["per_hour"] == 36
    assert costs(report) == approx({"per-gpu-hour": 9, "per-pflop-bf16": 0.01 / 8, "per-pflop-fp8": 0.01 / 8})


@needs_root
def test_the_worker_keeps_four_tpu7x_chips_to_themselves_and_finds_the_programs_beside_its_python(work):
    Host(work, TPU7X, HALVES).run("--only", "xla.step")
    script = f"""import os, pathlib, assay_xla.environment as e
e.prepare_environment(e.Job.read(pathlib.Path("{work}/xla.step-0-0.json")))
print(os.environ["TPU_CHIPS_PER_PROCESS_BOUNDS"], os.environ["PATH"])"""
    done = sh(sys.executable, "-Bc", script, cwd=TOP / "suite/worker/xla", env={"PATH": "/other"})
    assert done.stdout.split() == ["2,2,1", f"{os.path.dirname(sys.executable)}:/other"]


@needs_root
def test_a_burn_in_does_not_count_the_start_of_jax(work):
    burn = Host(work, TPU_V5E, 1).run("--only", "xla.gemm", "--duration", "2s", startup=0.5)["burn_in"]
    assert (burn["state"], burn["seconds"], [(load["probe"], load["rounds"]) for load in burn["loads"]]) == ("finished", 2, [("xla.gemm", 1)])


@pytest.mark.measures
@needs_nvml
def test_a_burn_in_does_not_load_an_nvidia_gpu_twice(work):
    report = Gpus(work, 1).run("--only", "burn.gpu,xla.gemm", "--duration", "1s", "--python", scripted_python(work))
    assert [load["probe"] for load in report["burn_in"]["loads"]] == ["burn.gpu"] and figures(report, "xla.gemm", outcome="measured")


def gemm_report(folder, probes, vendor, device, count, marks=(), **fields):
    gpus = [{"address": slot(number), "vendor": vendor, "device_id": device} for number in range(count)]
    results = [figure(probe, "bf16", rate, subject=gpu["address"], params={"mode": "sustained"}, marks=list(marks))
               for probe, rate in probes.items() for gpu in gpus]
    return signed_report(folder, results, inventory={"gpus": gpus}, **fields)


def test_vendors_are_ranked_on_the_same_probe_and_never_by_cpu_devices(work):
    gemm_report(work / "nvidia", {"gpu.gemm": 7e14, "xla.gemm": 6e14}, "NVIDIA", "2330", 8, price=36)
    gemm_report(work / "google", {"xla.gemm": 1.5e14}, "Google", "0063", 4, price=3.6)
    gemm_report(work / "cpus", {"xla.gemm": 9e14}, "AMD", "74a1", 4, price=1, marks=["cpu-device"])
    result = assay_json("compare", work)
    speeds = {ranking["probe"]: ranking for ranking in result["figures"]}
    assert speeds["xla.gemm"]["best"] == ["nvidia m1"] and [offer["offer"] for offer in speeds["gpu.gemm"]["offers"]] == ["nvidia m1"]
    cost = next(ranking for ranking in result["costs"] if ranking["metric"] == "per-pflop-bf16" and ranking["probe"].startswith("xla.gemm"))
    assert {offer["offer"]: offer["value"] for offer in cost["offers"]} == approx({"nvidia m1": 0.01 / 4.8, "google m1": 0.001 / 0.6})
    assert cost["best"] == ["google m1"]


def test_a_rate_is_scaled_by_a_whole_chip_and_only_through_the_same_probe(work):
    commit = ["cost", "commit", "--demand", write_demand(work / "demand.csv"), "--on-demand", "4", "--rate", "tpu=2",
              "--report", f"tpu={gemm_report(work / 'tpu', {'xla.gemm': 9e14}, 'Google', '0076', 8)}", "--report"]
    both = gemm_report(work / "both", {"gpu.gemm": 7e14, "xla.gemm": 6e14}, "NVIDIA", "2330", 8)
    assert assay_json(*commit, f"on-demand={both}")["modes"][0]["speed"] == approx(3)
    assert "do not both have" in refusal(*commit, f"on-demand={gemm_report(work / 'native', {'gpu.gemm': 7e14}, 'NVIDIA', '2330', 8)}")


def test_decide_chooses_among_vendors_by_the_training_step(work):
    for name, model, rate in [("acme", "NVIDIA H100", 4e5), ("bolt", "TPU v5e", 1e5)]:
        offer_report(work / "reports" / name, f"{name} m1", job_results("xla.step", "tokens", 1, rate, probe="xla.step"), 4, model)
    offer_report(work / "reports/cedar", "cedar m1", [], 8, "AMD Instinct MI300X")
    (work / "needs.toml").write_text('horizon = "1y"\n[workload.train]\njob = "xla.step"\nper-year = "360000 million tokens"\n')
    rows = "".join(f"{name},on-demand,{price},node-hour,2026-04-23\n" for name, price in [("acme", 24), ("bolt", 5), ("cedar", 20)])
    (work / "prices.csv").write_text("provider,mode,price,unit,date\n" + rows)
    decision = assay_json("decide", work / "needs.toml", "--prices", work / "prices.csv", work / "reports")
    assert decision["recommended"]["offers"] == ["bolt m1"] and decision["recommended"]["years"] == approx([5000])
    assert "--only xla.step" in decision["gaps"][0]["command"]


def test_decide_does_not_charge_a_whole_node_for_a_step_on_some_of_its_gpus(work):
    gpus = [{"address": slot(number), "model": "AMD Instinct MI300X", "left_out": "not-visible" if number >= 2 else None} for number in range(8)]
    for name, labels in [("acme", {}), ("bolt", {"gpus": "2"})]:
        report = node_report(name, 1e12, labels={"provider": name, "instance-type": "m1", **labels})
        report["inventory"]["gpus"] = gpus
        report["measurements"] += job_results("xla.step", "tokens", 1, 1e5, probe="xla.step")
        SIGNER.write(work / "reports" / name, report)
    (work / "needs.toml").write_text('horizon = "1y"\n[workload.train]\njob = "xla.step"\nper-year = "360000 million tokens"\n')
    (work / "prices.csv").write_text("provider,mode,price,unit,date\nacme,on-demand,2,gpu-hour,2026-04-23\nbolt,on-demand,3,gpu-hour,2026-04-23\n")
    decision = assay_json("decide", work / "needs.toml", "--prices", work / "prices.csv", work / "reports")
    assert decision["recommended"]["offers"] == ["bolt m1"] and decision["recommended"]["years"] == approx([6000])
    assert decision["gaps"][0]["offer"] == "acme m1" and "it ran on only 2 of the offer's 8 GPUs" in decision["gaps"][0]["message"]
