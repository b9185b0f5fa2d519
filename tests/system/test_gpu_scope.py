"""Runs on some of a machine's GPUs: --gpus, CUDA_VISIBLE_DEVICES, a container, and a MIG slice."""

import pytest
from gpus import PRODUCT, Gpus, address, faults, needs_nvml, on_the_bus, uuid
from helpers import assay, figures, findings, needs_root

pytestmark = [pytest.mark.measures, needs_nvml]
SLICE = "MIG-5c89852c-d268-c3f3-1b07-005d5ae1dc3f"
SLICED = {"fault": "mig", "links_up": 0, "slice": SLICE, "mig/uuid": SLICE, "mig/model": "NVIDIA Stand-in MIG 3g.40gb"}


def used(gpus):
    return [number for number in range(len(gpus.uuids)) if (gpus.folder / f"{number}/used").exists()]


@pytest.mark.parametrize("arguments, env, why", [
    (["--gpus", "2-3"], {}, "not-chosen"), (["--gpus", f"{uuid(3)[:12]}, 0000{address(2).upper()}"], {}, "not-chosen"),
    ([], {"CUDA_VISIBLE_DEVICES": "3,2,-1,0"}, "not-visible")])
def test_the_others_are_neither_touched_nor_judged_and_the_verdict_says_so(work, arguments, env, why):
    gpus = Gpus(work, 4, {0: {"remap_failed": 1}})
    report = gpus.run("--only", "gpu.launch,gpu.peer,nccl.allreduce", *arguments, env=env)
    assert faults(report) == set() and used(gpus) == [2, 3]
    assert [gpu["left_out"] for gpu in report["inventory"]["gpus"]] == [why, why, None, None]
    assert "2 of 4 GPUs" in report["verdict"]["scope"] and report["verdict"]["caveats"][0] == "This verdict covers only 2 of 4 GPUs."
    assert figures(report, "nccl.allreduce", "time")[0]["details"]["ranks"] == 2


@pytest.mark.parametrize("name, env, said", [("4", {}, "does not name one GPU"), ("GPU-0000", {}, "does not name one GPU"),
                                             ("0", {"CUDA_VISIBLE_DEVICES": "1"}, "CUDA_VISIBLE_DEVICES hides '0'")])
def test_a_name_that_fits_no_one_gpu_is_refused(work, name, env, said):
    gpus = Gpus(work, 4)
    done = assay("plan", "--gpus", name, program=gpus.program, env={**gpus.env, **env})
    assert done.returncode == 2 and said in done.stderr


@pytest.mark.parametrize("count, due", [(2, set()), (4, {("incomplete", "order-unmeasured", "node")}), (5, {("reject", "part-missing", "node")})])
def test_an_orders_count_still_applies(work, count, due):
    (work / "order.toml").write_text(f"[gpus]\ncount = {count}\n")
    assert faults(Gpus(work, 4).run("--only", "gpu.launch", "--gpus", "1,2", "--expect", work / "order.toml")) == due


def test_gpu_costs_need_to_know_how_many_gpus_the_price_buys(work):
    def costs(*labels):
        report = gpus.run("--only", "gpu.gemm", "--gpus", "1", "--price", "14.4", *labels)
        return {cost["metric"]: cost["value"] for cost in report["cost"] if cost["metric"] != "run"}

    gpus = Gpus(work, 4)
    assert costs() == {}
    assert costs("--label", "gpus=4") == pytest.approx({"per-gpu-hour": 3.6, "per-pflop-bf16": 0.001 * 1e15 / PRODUCT})


@needs_root
@pytest.mark.parametrize("has_its_file, due", [(False, set()), (True, {("incomplete", "gpu-not-measured", address(1))})])
def test_a_gpu_that_a_container_lacks_is_left_out_and_one_that_failed_is_not(work, has_its_file, due):
    driver = f"""mount -t tmpfs none /proc/driver; mkdir -p /proc/driver/nvidia/gpus/{address(1)}
        printf 'Model: \\t\\t Stand-in\\nDevice Minor: \\t 1\\n' >/proc/driver/nvidia/gpus/{address(1)}/information
        mkdir {work}/dev; mount --rbind /dev {work}/dev; mount -t tmpfs none /dev; ln -s {work}/dev/* /dev/
        {"touch /dev/nvidia1" if has_its_file else ""}"""
    report = Gpus(work, 1).run("--only", "gpu.launch", under=on_the_bus(work, ["nvidia"] * 2, driver))
    assert faults(report) == due and bool(findings(report, "gpus-left-out")) != has_its_file


@pytest.mark.parametrize("arguments, env, facts", [(["--gpus", SLICE], {}, {}), ([], {"CUDA_VISIBLE_DEVICES": SLICE}, {}),
                                                   ([], {}, {"mebibytes": "forbidden", "corrected": "forbidden"})])
def test_a_mig_slice_is_measured_in_its_gpus_place(work, arguments, env, facts):
    gpus = Gpus(work, 2, {1: SLICED | facts})
    report = gpus.run("--only", "gpu.launch,gpu.memory-test", *arguments, env=env)
    assert faults(report) == set() and used(gpus) == [1]
    assert "one MIG slice, NVIDIA Stand-in MIG 3g.40gb" in report["verdict"]["scope"]


def test_a_slice_must_reach_its_share_of_the_models_baseline(work):
    report = Gpus(work, 1, {0: SLICED | {"device_id": "0x2330"}}).run("--only", "gpu.flops", "--gpus", SLICE)
    assert faults(report) == {("incomplete", "slow-gpu", uuid(0))}
    assert "3/8 of the baseline for NVIDIA H100 80GB HBM3" in findings(report, "slow-gpu")[0]["message"]
