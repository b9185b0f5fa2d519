"""assay cost: the reference figures, and the terms of each model."""

import csv
import io

import pytest
from buying import HOSTILE, figure, flops_report, refusal, signed_report, write_demand
from helpers import SHARED, assay, assay_json, needs_shared
from pytest import approx

EXAMPLE = SHARED / "demand/worked-example"
RATES = ["--on-demand", "4.00", "--rate", "committed=2.80", "--rate", "bare-metal=2.20", "--rate", "owned=1.90"]
PURCHASE = ["cost", "breakeven", "--purchase", "280,320.00", "--gpus", "8", "--life", "4", "--on-demand", "4"]


def cents(value):
    return approx(value, abs=0.005)


def test_the_slower_machine_is_cheaper_until_13_33_hours():
    result = assay_json("cost", "job", "--hours", "fast=10", "--rate", "fast=12", "--hours", "slow=13", "--rate", "slow=9")
    fast, slow = result["offers"]
    assert (fast["cost"], slow["cost"], fast["extra_cost"], result["cheapest"]) == (120, 117, 3, ["slow"])
    assert slow["break_even_hours"] == approx(40 / 3)


@needs_shared
def test_one_year_of_the_worked_example():
    result = assay_json("cost", "commit", "--demand", EXAMPLE / "one-year.csv", *RATES)
    assert [result[name] for name in ("hours", "gpu_hours", "least_gpus", "peak_gpus")] == [8760, 664_360, 24, 104]
    assert (round(result["mean_gpus"], 1), result["on_demand_cost"]) == (75.8, 2_657_440)
    assert [(m["name"], m["break_even_utilization"], m["level"], m["cost"]) for m in result["modes"]] == [
        ("committed", approx(0.7), 73, cents(2_189_064)),
        ("bare-metal", approx(0.55), 77, cents(1_796_064)),
        ("owned", approx(0.475), 80, cents(1_588_560)),
    ]


@needs_shared
def test_four_years_of_the_worked_example():
    flags = []
    for name, weight in (("grow", 0.4), ("flat", 0.4), ("shrink", 0.2)):
        flags += ["--scenario", f"{name}={EXAMPLE}/four-years-{name}.csv", "--weight", f"{name}={weight}"]
    result = assay_json("cost", "own", *flags, *RATES)
    plans = {plan["name"]: plan["expected_cost"] for plan in result["plans"]}
    assert (plans["on-demand"], plans["committed"]) == (cents(13_217_369.60), cents(10_812_224))
    floors = result["floors"]
    assert [floors[level]["expected_cost"] for level in (0, 48, 77, 80)] == cents([8_869_971.20, 8_448_998.40, 8_378_835.20, 8_381_561.60])
    assert [floors[level]["costs"][2] for level in (0, 48, 80)] == cents([4_694_256, 4_607_696, 5_598_240])
    assert [result[name] for name in ("cheapest_floor", "owning_loses_from", "recommended_floor")] == [77, 105, 46]
    assert floors[80]["regrets"][2] == cents(5_598_240 - min(floor["costs"][2] for floor in floors))
    assert assay_json("cost", "own", *flags, *RATES, "--bad", "grow")["recommended_floor"] > 77


def test_an_idle_scheduler_and_lost_work_are_paid_for():
    job = ["cost", "job", "--hours", "10", "--rate", "on-demand=10", "--rate", "spot=4", "--efficiency", "80%", "--interrupt-every", "spot=5h"]
    bare = assay_json(*job)
    assert [offer["cost"] for offer in bare["offers"]] == approx([125, 4 * 5 * 6.389056 / 0.8])
    saved = assay_json(*job, "--checkpoint-every", "spot=1h", "--checkpoint-time", "spot=3min")
    assert (bare["cheapest"], saved["cheapest"]) == (["on-demand"], ["spot"])
    assert saved["offers"][1]["checkpoint_hours"] == approx(0.45)


def test_a_job_is_timed_and_priced_from_its_report(work):
    report = signed_report(work / "a", [figure("job.command", "wall-time", 1800, "s")], price=12)
    assert assay_json("cost", "job", "--report", f"a={report}")["offers"][0]["cost"] == approx(6)
    other = signed_report(work / "b", [figure("job.command", "wall-time", 9, "s", params={"units": 2})], price=1)
    assert "ran a different job" in refusal("cost", "job", "--report", f"a={report}", "--report", f"b={other}")
    (report / "report.json").write_text((report / "report.json").read_text().replace("1800", "900"))
    assert "does not verify" in refusal("cost", "job", "--report", f"a={report}")


def test_break_even_takes_measured_power(work):
    assert assay_json(*PURCHASE)["break_even_utilization"] == approx(0.25)
    loads = [{"gpu": gpu, "probe": probe, "busy_samples": 9, "mean_watts": watts}
             for gpu in "ab" for probe, watts in (("gpu.gemm", 700), ("gpu.transfer", 150))]  # fmt: skip
    report = flops_report(work / "a", 1e12, gpu_telemetry=loads)
    result = assay_json(*PURCHASE, "--report", report, "--power", "2.4kW", "--electricity", "0.10", "--space", "584", "--support", "10%")
    assert (result["watts"], result["owned_at_full_use"]) == (8000, approx(1 + 0.1 + 0.1 + 0.4))
    assert "holds no GPU power readings" in refusal(*PURCHASE, "--report", flops_report(work / "b", 1e12))


def test_rates_are_scaled_by_what_one_gpu_measured(work):
    def gpu_report(name, gpus, each, **fields):
        figures = [figure("gpu.gemm", "bf16", gpus * each * boost, params={"mode": mode}, **fields)
                   for mode, boost in (("burst", gpus), ("sustained", 1))]  # fmt: skip
        return signed_report(work / name, figures, inventory={"gpus": [{"address": str(i)} for i in range(gpus)]})

    commit = ["cost", "commit", "--demand", write_demand(work / "demand.csv"), "--on-demand", "4"]
    cloud = ["--report", f"on-demand={gpu_report('cloud', 4, 400e12)}"]
    scaled = assay_json(*commit, "--rate", "metal=2.5", *cloud, "--report", f"metal={gpu_report('metal', 8, 500e12)}")["modes"][0]
    plain = assay_json(*commit, "--rate", "metal=2")["modes"][0]
    assert (scaled["speed"], scaled["level"], scaled["cost"]) == (1.25, plain["level"], approx(plain["cost"]))
    assert "method version" in refusal(*commit, "--rate", "metal=2", *cloud, "--report", f"metal={gpu_report('new', 8, 1e12, method=2)}")


def test_each_term_of_owning_reaches_the_model(work):
    (work / "flat.csv").write_text("hour,gpus\n" + "".join(f"{hour},10\n" for hour in range(100)))

    def cost_of(floor, *terms):
        result = assay_json("cost", "own", "--scenario", work / "flat.csv", "--on-demand", "4", "--rate", "owned=2", *terms)
        return result["floors"][floor]["expected_cost"]

    assert cost_of(10) == 2000
    assert cost_of(10, "--lead-time", "25h") == 2500
    assert cost_of(10, "--repair", "owned=5%") == approx(2200)
    assert cost_of(10, "--life", "3", "--planned-life", "4.5") == approx(3000)
    assert cost_of(0, "--egress", "on-demand=0.5") == 4500
    assert cost_of(0, "--burst-availability", "90%", "--shortfall-cost", "14") == approx(5000)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--on-demand", "1,234"], "ambiguous"),
        (["--on-demand", "0"], "is zero"),
        (["--on-demand", "$4", "--rate", "a=€2"], "never mixed without a rate"),
        (["--on-demand", "4", "--rate", "2.8"], "NAME=PRICE"),
        (["--on-demand", "4", "--rate", "a=2", "--rate", "a=3"], "twice"),
        (["--on-demand", "4", "--rate", "owned=2", "--speed", "onwed=2"], "Did you mean 'owned'?"),
        (["--on-demand", "4k"], "unit that is not known"),
        ([], "--on-demand is needed"),
    ],
)
def test_bad_flags_are_named(work, flags, words):
    assert words in refusal("cost", "commit", "--demand", write_demand(work / "demand.csv"), *flags)


def test_a_hostile_name_stays_text(work):
    commit = ["cost", "commit", "--demand", write_demand(work / "demand.csv"), "--on-demand", "4", "--rate", f"{HOSTILE}=2"]
    texts = {name: assay(*commit, "--format", name).stdout for name in ("text", "markdown", "csv", "json", "html")}
    assert all("alert" in text and not set(text) & set("\x1b\x9b") for text in texts.values())
    assert "<script" not in texts["html"] + texts["markdown"]
    assert list(csv.reader(io.StringIO(texts["csv"])))[2][0].startswith("'=cmd")


def test_an_existing_file_is_kept(work):
    (work / "cost.html").write_text("mine")
    assert "cost.html" in refusal(*PURCHASE, "--out", work / "cost.html")
    assert (work / "cost.html").read_text() == "mine"


def test_a_job_on_a_commitment_costs_the_whole_contract():
    result = assay_json("cost", "job", "--hours", "720", "--nodes", "64", "--rate", "on-demand=32", "--rate", "committed-1y=18.8", "--rate", "reserved=1")
    rented, committed, without_term = result["offers"]
    assert (rented["cost"], committed["cost"], committed["contract_value"]) == approx((1_474_560, 10_540_032, 10_540_032))
    assert result["cheapest"] == ["on-demand"] and not without_term["ranked"]
    assert assay_json("cost", "job", "--hours", "1y", "--rate", "on-demand=32", "--rate", "committed-1y=18.8")["cheapest"] == ["committed-1y"]


def test_a_commitment_is_whole_nodes_and_is_not_advised_beyond_the_demand(work):
    (work / "d.csv").write_text("hour,gpus\n" + "".join(f"{hour},84\n" for hour in range(8760)))
    flags = ["--on-demand", "4", "--rate", "committed-1y=3", "--rate", "committed-3y=1", "--node-gpus", "8"]
    result = assay_json("cost", "commit", "--demand", work / "d.csv", *flags)
    assert [(m["nodes"], m["contract_value"], m["outlasts_demand"]) for m in result["modes"]] == [
        (10, 80 * 3 * 8760, False), (11, 88 * 3 * 8760, True)]
    assert result["best"] == "committed-1y"


def test_a_time_is_not_stretched_to_other_machines_or_other_counts_of_hosts(work):
    timed = [signed_report(work / name, [figure("job.command", "wall-time", 1800, "s")], price=12) for name in "ab"]
    reports = ["cost", "job", "--report", f"a={timed[0]}", "--report", f"b={timed[1]}"]
    assert "equally fast" in refusal(*reports, "--hours", "10")
    assert [offer["cost"] for offer in assay_json(*reports, "--hours", "a=10", "--hours", "b=5")["offers"]] == [120, 60]
    assert "timed the job on 1 host" in refusal(*reports, "--nodes", "64")
