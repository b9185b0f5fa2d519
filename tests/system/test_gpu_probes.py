"""Every GPU probe, end to end, on a simulated device whose true rates are known."""

import pytest
from gpus import FMA, HOST, MEMORY, PEER, PRODUCT, TRANSFORM, Gpus, faults, needs_nvml, uuid
from helpers import figures, findings

pytestmark = [pytest.mark.measures, needs_nvml]
EVERYTHING = ["--only", "gpu.*", "--only", "nccl.allreduce,nccl.collectives,nccl.step,nccl.halves"]


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return Gpus(tmp_path_factory.mktemp("gpus"), 8).run(*EVERYTHING, "--price", "28.8", grace=200)


def values(report, probe, metric, **wanted):
    return [m["value"] for m in figures(report, probe, metric, **wanted)]


def test_eight_healthy_gpus_are_accepted_and_watched_in_every_probe(healthy):
    assert healthy["verdict"]["result"] == "accept", healthy["verdict"]
    assert {m["metric"] for m in healthy["measurements"] if m["outcome"] != "measured"} == {"fp4"}
    assert "gpu.power" not in healthy["run"]["required"]  # No wildcard names it.
    watched = {(t["gpu"], t["probe"]) for t in healthy["gpu_telemetry"] if t["samples"] > 0}
    assert watched == {(uuid(number), probe) for number in range(8) for probe in healthy["run"]["required"]}
    assert {(t["max_celsius"], t["mean_watts"]) for t in healthy["gpu_telemetry"]} == {(61, 650)}


@pytest.mark.parametrize("probe, metric, true", [
    ("gpu.flops", "fp64", FMA), ("gpu.flops", "fp32", FMA), ("gpu.fft", "fp64", TRANSFORM), ("gpu.fft", "fp32", TRANSFORM),
    ("gpu.memory-bandwidth", "copy", MEMORY), ("gpu.memory-bandwidth", "read", MEMORY), ("gpu.memory-bandwidth", "write", MEMORY),
    ("gpu.memory-latency", "dram", 5e-7), ("gpu.launch", "queued", 2e-6),
    ("gpu.transfer", "to-device", HOST), ("gpu.transfer", "to-host", HOST), ("gpu.transfer", "both-ways", 2 * HOST)])
def test_each_gpus_figure_is_its_true_rate(healthy, probe, metric, true):
    for number in range(8):
        assert values(healthy, probe, metric, subject=uuid(number))[0] == pytest.approx(true, rel=1e-6)


def test_the_search_finds_the_best_shape_and_algorithm_of_each_format(healthy):
    for metric in ["fp64", "tf32", "fp16", "bf16", "fp8", "fp8-fast", "int8"]:
        assert values(healthy, "gpu.gemm", metric, params={"mode": "burst"}) == pytest.approx([PRODUCT] * 8)
    sustained = figures(healthy, "gpu.gemm", "bf16", params={"mode": "sustained"})
    assert [m["value"] for m in sustained] == pytest.approx([PRODUCT] * 8)
    assert len({m["details"]["digest"] for m in sustained}) == 1
    assert sustained[0]["details"]["celsius"] == 61 and sustained[0]["details"]["power_limit_watts"] == 700


def test_a_blackwell_gpu_has_fp4(work):
    report = Gpus(work, 1, {0: {"capability": 100}}).run("--only", "gpu.gemm")
    assert values(report, "gpu.gemm", "fp4") == pytest.approx([PRODUCT]) and report["verdict"]["result"] == "accept"


def test_a_t4_is_measured_and_burnt_in_with_fp16(work):
    report = Gpus(work, 1, {0: {"capability": 75}}).run("--only", "gpu.gemm,nccl.step,burn.gpu")
    assert report["verdict"]["result"] == "accept", report["verdict"]
    assert {m["metric"] for m in figures(report, "gpu.gemm", outcome="measured")} == {"fp16", "fp64", "int8"}
    assert [(m["metric"], m["params"]["mode"]) for m in figures(report, "gpu.gemm", headline=True)] == [("fp16", "sustained")]


@pytest.mark.parametrize("when", ["lacks", "refuses"])
def test_a_format_or_a_shape_that_the_library_lacks_costs_that_format_alone(work, when):
    report = Gpus(work, 1, {0: {when: "fp8 int8 16x128x256 64x64x64"}}).run("--only", "gpu.gemm")
    assert {m["metric"] for m in figures(report, "gpu.gemm", outcome="measured")} == {"fp64", "tf32", "fp16", "bf16", "fp8-fast"}
    assert report["verdict"]["result"] == "accept", report["verdict"]
    assert figures(report, "gpu.gemm", headline=True)[0]["details"]["shape"] == "256x256x256"


def test_identical_gpus_sustain_one_shape_whichever_was_their_best(work):
    report = Gpus(work, 2, {1: {"fault": "odd-shapes"}}).run("--only", "gpu.gemm")
    shapes = {mode: {m["details"]["shape"] for m in figures(report, "gpu.gemm", "bf16", params={"mode": mode})} for mode in ("burst", "sustained")}
    assert (len(shapes["burst"]), len(shapes["sustained"])) == (2, 1)


def test_the_memory_test_finds_a_bit_that_fades_and_one_that_a_downward_sweep_disturbs(work):
    report = Gpus(work, 4, {0: {"fault": "fades"}, 1: {"fault": "coupled"}}).run("--only", "gpu.memory-test", seconds=1)
    assert faults(report) == {("reject", "wrong-result", uuid(0)), ("reject", "wrong-result", uuid(1))}
    for number, when in enumerate(["after an idle period", "in a moving inversion"]):
        reason = figures(report, "gpu.memory-test", subject=uuid(number))[0]["reason"]
        assert when in reason and f"the bits {4:032x} now differ" in reason


def test_the_power_test_holds_and_pulses_all_gpus_together_and_each_run_differently(work):
    gpus = Gpus(work, 2, {1: {"power": 300000}})
    reports = [gpus.run("--only", "gpu.power", seconds=1) for _ in range(2)]
    rests = [{(m["details"]["pulses"], m["details"]["idle_seconds"]) for m in figures(report, "gpu.power", "pulsed")} for report in reports]
    assert len(rests[0]) == len(rests[1]) == 1 and rests[0] != rests[1]
    assert len(values(reports[0], "gpu.power", "held")) == 2 and gpus.changes(0) == []
    assert faults(reports[0]) == set() and [f["subject"] for f in findings(reports[0], "gpu-power-low")] == [uuid(1)]
    gpus.put(0, {"reasons": "0x80"})
    assert ("reject", "gpu-power-brake", uuid(0)) in faults(gpus.run("--only", "gpu.power", seconds=1))


def test_the_memory_test_covers_nearly_all(healthy):
    assert min(values(healthy, "gpu.memory-test", "coverage")) > 0.98


def test_the_peer_matrices_are_whole_and_all_gpus_transfer_together(healthy):
    pairs = {f"{uuid(a)}>{uuid(b)}" for a in range(8) for b in range(8) if a != b}
    for metric, true in [("bandwidth", PEER), ("read", PEER), ("both-ways", 2 * PEER), ("latency", 2e-6)]:
        assert {m["subject"] for m in figures(healthy, "gpu.peer", metric)} == pairs
        assert values(healthy, "gpu.peer", metric) == pytest.approx([true] * 56)
    assert 0 < values(healthy, "gpu.peer", "all-at-once", subject="node")[0] <= 8 * PEER
    together = figures(healthy, "gpu.transfer", "to-device", subject="node")[0]
    assert together["details"]["gpus"] == 8 and 0 < together["value"] <= 8 * HOST


@pytest.mark.parametrize("operation, factor", [(None, 2 * 7 / 8), ("all-gather", 7 / 8), ("reduce-scatter", 7 / 8),
                                               ("all-to-all", 7 / 8), ("broadcast", 1), ("send-receive", 1)])
def test_bus_bandwidth_follows_nccl_tests(healthy, operation, factor):
    params = {"bytes": 2**20, **({"operation": operation} if operation else {})}
    (bus,) = figures(healthy, "nccl.collectives" if operation else "nccl.allreduce", "bus-bandwidth", params=params)
    assert bus["value"] == pytest.approx(factor * 2**20 / (2e-3 + 2**20 / 1e8))
    assert bus["details"]["transport"] == "peer-to-peer" and bus["details"]["ranks"] == 8
    assert "algorithm" not in bus["details"]  # NCCL would log it for every collective that is timed.


def test_the_algorithm_is_named_if_the_user_asks_for_that_log(work):
    report = Gpus(work, 2).run("--only", "nccl.allreduce", env={"NCCL_DEBUG_SUBSYS": "TUNING"})
    assert figures(report, "nccl.allreduce", "bus-bandwidth")[0]["details"]["algorithm"] == "ring/simple"


def test_a_step_overlaps_products_with_all_reduce(healthy):
    layer, reduce = 3 * 2 * 256**3 / (PRODUCT * 0.8 * 0.9), 2e-3 + 2**20 / 1e8
    step = layer + 8 * reduce  # Only the first layer is not hidden.
    assert values(healthy, "nccl.step", "time") == pytest.approx([step])
    assert values(healthy, "nccl.step", "efficiency") == pytest.approx([8 * layer / step])
    assert values(healthy, "nccl.halves", "step-loss") == pytest.approx([0], abs=1e-9)
    costs = {cost["metric"]: cost["value"] for cost in healthy["cost"]}
    assert costs["per-gpu-hour"] == pytest.approx(3.6)
    assert costs["per-pflop-bf16"] == pytest.approx(0.008 * 1e15 / (8 * PRODUCT))
    assert costs["per-step"] == pytest.approx(0.008 * step)


def test_every_probe_catches_the_gpu_that_returns_wrong_values(work):
    report = Gpus(work, 8, {5: {"fault": "wrong"}}).run(*EVERYTHING, "--only", "gpu.power,burn.gpu,burn.nccl", grace=200)
    wrong = [m for m in report["measurements"] if m["cause"] == "wrong-result"]
    assert report["verdict"]["result"] == "reject"
    assert {m["probe"] for m in wrong} == set(report["run"]["required"])
    assert all(uuid(5) in m["subject"] + m["reason"] for m in wrong)
    assert len(figures(report, "gpu.flops", "fp64", outcome="measured")) == 7
    assert "the bits 00000000000000100000000000000000 now differ" in figures(report, "gpu.memory-test", subject=uuid(5))[0]["reason"]


@pytest.mark.parametrize("fault, probes", [("idle", "gpu.*"), ("flaky", "gpu.gemm")])
def test_kernels_that_do_nothing_and_a_bit_that_flips_later_are_caught(work, fault, probes):
    report = Gpus(work, 1, {0: {"fault": fault}}).run("--only", probes)
    caught = {m["probe"] for m in report["measurements"] if m["cause"] == "wrong-result"}
    assert caught == set(report["run"]["required"]) - {"gpu.peer"}


def test_a_slow_gpu_shows_under_its_own_uuid_however_cuda_orders_them(work):
    report = Gpus(work, 8, {2: {"fault": "slow"}}).run("--only", "gpu.flops,gpu.transfer", env={"CUDA_VISIBLE_DEVICES": "7,2,0,1,6,5,4,3"})
    for number in range(8):
        share = 1 / 3 if number == 2 else 1
        assert values(report, "gpu.flops", "fp32", subject=uuid(number))[0] == pytest.approx(FMA * share)
        assert values(report, "gpu.transfer", "to-host", subject=uuid(number))[0] == pytest.approx(HOST * share)


def test_a_gpu_that_hangs_costs_only_itself_and_is_then_left_alone(work):
    report = Gpus(work, 8, {3: {"fault": "hang"}}).run("--only", "gpu.memory-latency,gpu.launch,nccl.allreduce", grace=8)
    assert faults(report) == {("incomplete", "not-measured", uuid(3))}
    assert [m["subject"] for m in report["measurements"] if m["outcome"] == "timed-out"] == [uuid(3)]
    assert "is not used again" in figures(report, "gpu.launch", subject=uuid(3))[0]["reason"]
    assert len(figures(report, "gpu.launch", "queued", outcome="measured")) == 7
    assert figures(report, "nccl.allreduce", "time", subject="node")[0]["details"]["ranks"] == 7


def test_a_gpu_in_mig_mode_is_named_and_blocks_no_other(work):
    report = Gpus(work, 8, {6: {"fault": "mig"}}).run("--only", "gpu.launch,nccl.allreduce")
    assert faults(report) == {("incomplete", "gpu-mig", uuid(6))}
    assert "-mig 0" in findings(report, "gpu-mig")[0]["remedy"]
    assert len(figures(report, "gpu.launch", "queued", outcome="measured")) == 7


def test_what_a_gpu_does_not_have_is_no_fault_and_memory_in_use_is_no_pass(work):
    gpus = Gpus(work, 2, {number: {"capability": 80, "peers": 0} for number in range(2)})
    report = gpus.run("--only", "gpu.gemm,gpu.peer")
    assert {m["cause"] for m in figures(report, "gpu.gemm", "fp8") + figures(report, "gpu.peer")} == {"not-applicable"}
    assert {severity for severity, _, _ in faults(report)} == {"incomplete"}  # gpu.peer was asked for by name.
    gpus.put(1, {"taken_bytes": 2**21})
    assert faults(gpus.run("--only", "gpu.memory-test")) == {("incomplete", "not-measured", uuid(1))}
