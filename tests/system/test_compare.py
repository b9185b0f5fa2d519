"""assay compare: what is ranked, what is not, and what stays text."""

import csv
import io
import json
import shutil

import pytest
from buying import HOSTILE, figure, flops_report, refusal, signed_report
from helpers import assay, assay_json, run
from pytest import approx

FORMATS = ("text", "markdown", "csv", "json", "html")


def standings(contest):
    return {entrant["offer"]: entrant["standing"] for entrant in contest["offers"]}


def test_the_cheapest_need_not_be_the_fastest(work):
    result = assay_json("compare", flops_report(work / "a", 2e12, price=7.2), flops_report(work / "b", 1e12, price=1.8))
    assert (result["figures"][0]["best"], result["costs"][0]["best"]) == (["a m1"], ["b m1"])
    cost = result["costs"][0]["offers"][1]
    assert (cost["value"], cost["interval"]) == (approx(0.5), approx({"low": 0.5 / 1.005, "high": 0.5 / 0.995}))
    assert "b m1 is cheapest, at 0.500 USD; the next costs 100% more" in assay("compare", work).stdout


def test_a_difference_within_the_noise_is_a_tie(work):
    for name, flops, noise in (("a", 1.1e12, 0.06), ("b", 1e12, 0.06), ("c", 0.8e12, 0.01)):
        signed_report(work / name, [figure("cpu.flops", "fp64", flops, noise=noise)], price=1)
    result = assay_json("compare", work)
    assert standings(result["figures"][0]) == standings(result["costs"][0]) == {"a m1": "tie", "b m1": "tie", "c m1": "behind"}


def test_the_runs_of_one_offer_are_pooled_and_their_spread_is_noise(work):
    for name, flops in (("a1", 0.9e12), ("a2", 1e12), ("a3", 1.2e12)):
        flops_report(work / name, flops, provider="a")
    shutil.copytree(work / "a3", work / "copy")
    flops_report(work / "b", 1.15e12)
    ours = assay_json("compare", work)["figures"][0]["offers"][0]
    assert (ours["runs"], ours["value"], ours["interval"], ours["standing"]) == (3, 1e12, {"low": 0.9e12, "high": 1.2e12}, "tie")


@pytest.mark.parametrize(
    "of_figure, of_report, words",
    [
        ({"method": 2}, {}, "method version (2 against 1)"),
        ({"params": {"bytes": 8}}, {}, "sizes of cpu.flops fp64 differ"),
        ({"phase": "tuned"}, {"run": {"tune": "auto"}}, "tuning (auto against none)"),
        ({"marks": ["emulated"]}, {"kind": "emulated"}, "emulated"),
        ({"marks": ["cpu-quota"]}, {}, "marked cpu-quota"),
        ({}, {"run": {"threads_used": 4, "threads_online": 128}}, "CPUs (only 4 against all)"),
        ({}, {"health": {"gauges": [{"name": "edac.uncorrected", "before": 0, "after": 1}]}}, "reject"),
    ],
)
def test_unlike_runs_are_not_ranked(work, of_figure, of_report, words):
    flops_report(work / "a", 1e12, price=1)
    flops_report(work / "b", 2e12, price=1)
    signed_report(work / "c", [figure("cpu.flops", "fp64", 9e12, **of_figure)], price=1, **of_report)
    result = assay_json("compare", work)
    assert result["figures"][0]["best"] == result["costs"][0]["best"] == ["b m1"]
    assert words in " ".join(result["differences"])


def test_a_tuned_run_can_be_compared_as_delivered(work):
    flops_report(work / "a", 2e12)
    phases = [figure("cpu.flops", "fp64", 1e12), figure("cpu.flops", "fp64", 3e12, phase="tuned")]
    signed_report(work / "b", phases, run={"tune": "auto"})
    assert assay_json("compare", work)["figures"][0]["best"] == []
    assert assay_json("compare", work, "--as-delivered")["figures"][0]["best"] == ["a m1"]


def test_shared_memory_is_not_ranked_against_a_network(work):
    latency = {"unit": "s", "params": {"bytes": 8}}
    signed_report(work / "a", [figure("mpi.latency", "half-round-trip", 2e-6, subject="x>y", **latency)])
    signed_report(work / "b", [figure("mpi.latency", "half-round-trip", 2e-7, **latency)])
    result = assay_json("compare", work)
    assert result["figures"][0]["best"] == [] and "within one host against between hosts" in result["differences"][0]


def test_a_baseline_gives_overhead_with_tails_and_spread_and_explains_the_platforms(work):
    def measured(flops, latency, tail, noise, share, scaling):
        histogram = {"count": 1000, "p50": latency, "p99": tail, "p999": 2 * tail, "max": 3 * tail}
        return [
            figure("cpu.flops", "fp64", flops),
            figure("mpi.latency", "half-round-trip", latency, "s", noise, subject="x>y", params={"bytes": 8}, histogram=histogram),
            figure("job.cg", "collective-share", share, "ratio", params={"hosts": 8}, better="lower"),
            figure("job.cg", "efficiency", scaling, "ratio", params={"hosts": 8}),
        ]

    metal = signed_report(work / "metal", measured(1e12, 1.5e-6, 2e-6, 0.01, 0.1, 0.92), kind="bare-metal")
    vm = signed_report(work / "vm", measured(0.99e12, 12e-6, 40e-6, 0.1, 0.45, 0.55))
    result = assay_json("compare", vm, "--baseline", metal)
    flops, latency = result["baseline"][:2]
    assert (flops["result"], flops["overhead"]) == ("tie", approx(0.01))
    assert (latency["result"], latency["overhead"], latency["p99_overhead"]) == ("worse", approx(7), approx(19))
    assert latency["spread"] == approx(10 * latency["baseline_spread"])
    assert "bare metal with RDMA (1.2 to 2 us)" in result["platform"][0]
    assert all(words in result["platform"][1] for words in ("plain VM", "45%", "favours bare metal", "55% efficiency; under 70%"))
    assert "Virtualization overhead" in assay("compare", vm, "--baseline", metal).stdout


def test_currencies_are_not_mixed_without_a_rate(work):
    flops_report(work / "a", 1e12, price=1.0, currency="EUR", kind="bare-metal")
    flops_report(work / "b", 1e12, price=1.1, kind="bare-metal")
    assert "--exchange" in refusal("compare", work)
    assert assay_json("compare", work, "--currency", "USD", "--exchange", "EUR=1.2")["costs"][0]["best"] == ["b m1"]


@pytest.mark.parametrize("as_baseline", [False, True])
@pytest.mark.parametrize("harm", ["edited", "unsigned"])
def test_a_tampered_report_is_never_ranked(work, harm, as_baseline):
    honest = [flops_report(work / name, flops, price=1) for name, flops in (("a", 1e12), ("b", 2e12))]
    cheat = flops_report(work / "c", 7e12, provider="cheat", price=1)
    if harm == "edited":
        (cheat / "report.json").write_text((cheat / "report.json").read_text().replace("7000", "9000"))
    else:
        (cheat / "report.dsse.json").unlink()
    outputs = {name: assay("compare", *honest, *["--baseline"] * as_baseline, cheat, "--format", name) for name in FORMATS}
    assert all(done.returncode == 1 and "cheat" not in done.stdout and "left out" in done.stderr for done in outputs.values())
    assert json.loads(outputs["json"].stdout)["costs"][0]["best"] == ["b m1"]


def test_with_a_key_a_report_signed_again_is_left_out(work):
    flops_report(work / "ours/a", 1e12)
    flops_report(work / "theirs/b", 9e12)
    done = assay("compare", work, "--key", work / "ours/signer.pub", "--json")
    assert (done.returncode, [offer["name"] for offer in json.loads(done.stdout)["offers"]]) == (3, ["a m1"])


def test_a_hostile_label_stays_text_in_every_output(work):
    flops_report(work / "a", 2e12, provider=HOSTILE, price=1)
    flops_report(work / "b", 1e12, provider="@SUM(A1)\n# heading", price=1)
    texts = {name: assay("compare", work / "a", "--baseline", work / "b", "--format", name).stdout for name in FORMATS}
    assert all("alert" in text and not set(text) & set("\x1b\x9b") for text in texts.values())
    assert json.loads(texts["json"])["offers"][1]["provider"] == HOSTILE
    assert not any(tag in texts["html"] + texts["markdown"] for tag in ("<script", "<img"))
    assert "[a](" not in texts["markdown"] and "\n# heading" not in texts["markdown"] and "cmd\\|" in texts["markdown"]
    rows = list(csv.DictReader(io.StringIO(texts["csv"])))
    assert len(rows) == 4 and all(row["offer"].startswith("'") and float(row["value"]) > 0 for row in rows)


@pytest.mark.measures
def test_real_runs_compare_and_give_the_costs_that_they_recorded(work):
    reports = [run(work, "--only", "cpu.flops", "--price", price, "--label", f"provider={price}") for price in (1, 50)]
    result = assay_json("compare", work)
    assert result["costs"][0]["best"] == ["1"]
    assert [e["value"] for e in result["costs"][0]["offers"]] == approx([r["cost"][0]["value"] for r in reports])
    assert "is not a report folder" in refusal("compare", work / "plan.toml")


def test_a_group_is_priced_for_all_its_hosts_and_each_host_for_itself(work):
    for host, flops in (("x", 1e12), ("y", 3e12)):
        link = figure("mpi.latency", "half-round-trip", 2e-6, "s", subject="x>y")
        signed_report(work / "hosts" / host, [figure("cpu.flops", "fp64", flops), link])
    members = [{"host": host, "folder": f"nodes/{host}"} for host in "xy"]
    group = signed_report(work / "group", [link, figure("job.command", "wall-time", 1800, "s")], price=7.2, members=members)
    shutil.copytree(work / "hosts", group / "nodes")
    assert assay("sign", group, "--key", work / "signer.key").returncode == 0
    result = assay_json("compare", group)
    assert (result["offers"][0]["hosts"], result["offers"][0]["price"]["per_hour"]) == (2, 3.6)
    costs = {cost["metric"]: cost["offers"][0]["value"] for cost in result["costs"]}
    assert (costs["per-job"], costs["per-pflop-peak"]) == (approx(3.6), approx((1 + 1 / 3) / 2))
    assert {f["probe"]: f["offers"][0]["runs"] for f in result["figures"]} == {"mpi.latency": 1, "job.command": 1, "cpu.flops": 2}


def test_the_peak_loop_does_not_decide_where_gemm_was_measured(work):
    for name, peak, gemm in (("sprinter", 4e12, 1e12), ("stayer", 2.5e12, 2e12)):
        signed_report(work / name, [figure("cpu.flops", "fp64", peak), figure("cpu.gemm", "fp64", gemm)], price=1)
    assert [(cost["metric"], cost["best"]) for cost in assay_json("compare", work)["costs"]] == [("per-pflop", ["stayer m1"])]


def test_gpus_are_priced_on_their_sustained_rate(work):
    for name, burst, sustained in (("sprinter", 900e12, 500e12), ("stayer", 700e12, 625e12)):
        rates = [figure("gpu.gemm", "bf16", rate, subject=gpu, params={"mode": mode})
                 for gpu in ("GPU-a", "GPU-b") for mode, rate in (("burst", burst), ("sustained", sustained))]  # fmt: skip
        signed_report(work / name, rates, price=3600)
    (cost,) = assay_json("compare", work)["costs"]
    assert (cost["best"], [e["value"] for e in cost["offers"]]) == (["stayer m1"], approx([1, 0.8]))


def offers_of(work, kind, runs, slower):
    for run_number in range(runs):
        for name, flops in (("a", 1e12), ("b", slower * 1e12)):
            flops_report(work / f"{name}{run_number}", flops * (1 + run_number / 1000), provider=name, price=1, kind=kind)
    return assay_json("compare", work)["costs"][0]["offers"]


def test_one_run_of_a_shared_machine_cannot_tell_and_the_runs_that_it_asks_for_can(work):
    (work / "one").mkdir()
    (work / "more").mkdir()
    dearer = offers_of(work / "one", "vm", 1, 0.85)[1]
    assert dearer["standing"] == "tie" and dearer["more_runs"] == 2
    assert "cannot tell" in assay("compare", work / "one").stdout.lower()
    assert [offer["standing"] for offer in offers_of(work / "more", "vm", 3, 0.85)] == ["best", "behind"]


def test_bare_metal_drifts_less(work):
    assert [offer["standing"] for offer in offers_of(work, "bare-metal", 1, 0.85)] == ["best", "behind"]


@pytest.mark.parametrize("details, standing", [({}, "tie"), ({"passes": 6}, "behind")])
def test_a_cost_drifts_less_when_its_result_comes_from_six_passes(work, details, standing):
    for name, flops in (("a", 1e12), ("b", 0.8e12)):
        signed_report(work / name, [figure("cpu.flops", "fp64", flops, details=details)], price=1)
    result = assay_json("compare", work)
    assert standings(result["costs"][0])["b m1"] == standings(result["figures"][0])["b m1"] == standing


def test_a_comparison_leads_with_the_users_own_job_or_else_with_the_gpus(work):
    def compared(folder, jobs):
        # The first offer has the better CPUs, memory and disk, the second the better GPUs, and the third runs the job fastest.
        for name, host, gpu, seconds in [("a", 2, 1, 90), ("b", 1, 2, 90), ("c", 1, 1, 30)]:
            results = [figure("cpu.gemm", "fp64", host * 1e12), figure("memory.bandwidth", "triad", host * 1e11, "B/s"),
                       figure("disk.iops", "randread-4k", host * 1e5, "op/s"),
                       figure("gpu.gemm", "bf16", gpu * 3e14, subject="GPU-0", params={"mode": "sustained"})]
            results += [figure("job.command", "wall-time", seconds, "s", params={"program": "solve"})] * jobs
            signed_report(folder / name, results, price=10, inventory={"gpus": [{"uuid": "GPU-0", "model": "Example"}]})
        return assay("compare", folder).stdout.split("\n\n")[0], assay_json("compare", folder)

    lead, comparison = compared(work / "gpus", False)
    assert lead.startswith("b m1 is cheapest for 1 of 1 kind of GPU work") and "cpu." not in lead and "disk." not in lead
    assert [comparison[kind][0]["probe"][:8] for kind in ("costs", "figures")] == ["gpu.gemm"] * 2
    lead, comparison = compared(work / "job", True)
    assert lead.startswith("c m1 is cheapest for") and "of your own work" in lead and lead.index("job.command") < lead.index("gpu.gemm")
