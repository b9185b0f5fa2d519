"""assay decide: its sums, its choice, and what it refuses to guess. Every expected figure is worked out here."""

import csv
import io
import json
import math
import re
import shlex

import pytest
from buying import HOSTILE, refusal
from deciding import SIGNER, brute_force, job_results, offer_report, random_market, write_market, write_worked_example
from helpers import assay, assay_json
from manual import block, follow
from pytest import approx

# At one step a second, this is 1,000 hours a year.
CFD = 'horizon = "1y"\n[workload.cfd]\nper-year = "3.6 million steps"\n'
HEADER = "provider,mode,price,unit,date\n"


def arguments(work, needs, prices, header=HEADER, **offers):
    """An offer is its rate on one host, its rates by hosts, or its results."""
    for name, rates in offers.items():
        rates = {1: rates} if isinstance(rates, (int, float)) else rates
        results = rates if isinstance(rates, list) else [m for hosts, rate in rates.items() for m in job_results("cfd", "steps", hosts, rate)]
        offer_report(work / "reports" / name, name.split("_")[0], results)
    (work / "needs.toml").write_text(needs)
    (work / "prices.csv").write_text(header + "".join(f"{row},2026-04-23\n" for row in prices))
    return ["decide", work / "needs.toml", "--prices", work / "prices.csv", *([work / "reports"] if (work / "reports").exists() else [])]


def hourly(**prices):
    return [f"{name},on-demand,{price},node-hour" for name, price in prices.items()]


def decided(work, *given, **offers):
    return assay_json(*arguments(work, *given, **offers))


def test_the_worked_example_gives_what_the_guide_shows_and_the_sums_by_hand(tmp_path):
    files = write_worked_example(tmp_path)
    assert follow(tmp_path, block("guides/decide.md", "assay decide needs.toml --prices prices.csv reports\n")) == block("guides/decide.md", "Split the work", "text")
    follow(tmp_path, block("guides/decide.md", "--out decision.html"))
    decision = assay_json("decide", *files)
    chat = 3 * 8760 * 21 + 10_000 * 0.09
    hours = [60e6 * 1.2**year / 1.7 / 3600 * 4 / 0.8 for year in range(3)]
    cfd = [nodes * 8760 * 2.1 + max(0, needed - nodes * 8760) * 3.2 + 20_000 * 1.2**year * 12 * 0.02 for year, (nodes, needed) in enumerate(zip((4, 8, 8), hours))]
    best = decision["recommended"]
    assert best["offers"] == ["acme g8", "cedar c96"] and best["years"] == approx([chat + cost for cost in cfd])
    assert (best["total"], best["contract_value"]) == approx((3 * chat + sum(cfd), 8760 * (3 * 21 + 4 * 2.1)))
    assert sum(best["costs"].values()) == approx(best["total"])
    assert decision["runner_up"]["offers"] == ["acme g8"] and not decision["tie"]
    assert {offer["name"]: offer["gpus"] for offer in decision["offers"]} == {"acme g8": "8 x NVIDIA H100", "bolt g4": "4 x NVIDIA H100", "cedar c96": "none"}


def check_against_brute_force(work, seed):
    market = random_market(seed, offers=2 + seed % 2)
    least = brute_force(market)
    done = assay("decide", *write_market(work, market), "--json")
    assert done.returncode == (0 if least else 3), done.stderr
    decision = json.loads(done.stdout)
    for offer in decision["offers"]:
        assert (offer["alone"] or {}).get("total") == approx(least.get(frozenset([offer["name"]])), rel=1e-9)
    if not least:
        return
    best = decision["recommended"]
    assert (decision["tied_split"] or best)["total"] == approx(min(least.values()), rel=1e-9)
    assert best["total"] == approx(least[frozenset(best["offers"])], rel=1e-9)
    assert (sum(best["years"]), sum(best["costs"].values())) == approx((best["total"], best["total"]), rel=1e-9)
    second = min((total for used, total in least.items() if not used >= set(best["offers"])), default=None)
    assert (decision["runner_up"] or {}).get("total") == approx(second, rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_no_way_of_placing_the_work_is_cheaper(tmp_path, seed):
    check_against_brute_force(tmp_path, seed)


@pytest.mark.full("spreadsheet")
def test_no_way_of_placing_the_work_is_cheaper_in_many_more_markets(tmp_path):
    for seed in range(12, 300):
        check_against_brute_force(tmp_path / str(seed), seed)


def test_offers_without_reports_are_costed_from_their_hours(tmp_path):
    needs = 'horizon = 1\n[workload.job]\nper-year = "1 run"\n[offer.fast]\nhours.job = 10\n[offer.slow]\nhours.job = "13h"\n'
    decision = decided(tmp_path, needs, hourly(fast=12, slow=9))
    assert (decision["recommended"]["total"], decision["runner_up"]["total"], decision["tie"]) == (approx(117), approx(120), False)
    turns = {(point["offer"], point["what"]): point["factor"] for point in decision["turning_points"]}
    assert 13 / turns["slow", "speed"] == approx(40 / 3) and 12 * turns["fast", "price"] == approx(11.7)
    assert "stated, and not measured" in decision["warnings"][0]


def test_the_runner_up_wins_just_past_each_turning_point_and_not_before(tmp_path):
    needs = CFD + 'stored = "10 TB"\n'

    def cheaper(folder, a=(2, 1), b=(3, 1.2)):
        folder.mkdir()
        return decided(folder, needs, [*hourly(a=a[0], b=b[0]), "any,storage,0.01,GB-month"], a=a[1], b=b[1])

    points = cheaper(tmp_path / "now")["turning_points"]
    assert [(p["offer"], p["what"]) for p in points] == [("b", "price"), ("b", "speed"), ("a", "price"), ("a", "speed")]
    assert [p["factor"] for p in points] == approx([0.8, 1.25, 1.25, 0.8]) and (points[0]["from"], points[0]["to"]) == approx((3, 2.4))
    assert cheaper(tmp_path / "before", b=(2.41, 1.2))["recommended"]["offers"] == ["a"]
    assert cheaper(tmp_path / "past", b=(2.39, 1.2))["recommended"]["offers"] == ["b"]


@pytest.mark.parametrize("price, runs, tie", [(2.16, 1, True), (2.18, 1, False), (2.08, 1, True), (2.08, 4, False)])
def test_a_difference_within_the_noise_is_a_tie(tmp_path, price, runs, tie):
    """On bare metal one run of a job drifts by 3%, so two offers must differ by 1.96 x 3% x 1.414 = 8.3% in the logarithm."""
    decision = decided(tmp_path, CFD, hourly(a=2, b=price), **{f"{name}_{run}": 1 for name in "ab" for run in range(runs)})
    assert (decision["recommended"]["offers"], decision["tie"]) == (["a"], tie)
    assert ("though it is a tie" in assay(*arguments(tmp_path, CFD, hourly(a=2, b=price))).stdout) == tie


def test_noise_that_cannot_change_the_number_of_nodes_makes_no_tie(tmp_path):
    decision = decided(tmp_path, CFD, ["a,committed 1y,2,node-hour", "b,committed 1y,2.02,node-hour"], a=1, b=1)
    assert (decision["recommended"]["total"], decision["tie"]) == (approx(2 * 8760), False)


@pytest.mark.parametrize("speed, offers", [(1.03, ["a"]), (1.5, ["a", "b"])])
def test_a_split_must_save_more_than_the_noise(tmp_path, speed, offers):
    needs = CFD + '[workload.md]\nper-year = "3.6 million steps"\n'
    results = {name: job_results("cfd", "steps", 1, cfd) + job_results("md", "steps", 1, md) for name, cfd, md in [("a", 1, 1), ("b", 0.5, speed)]}
    decision = decided(tmp_path, needs, hourly(a=1, b=1), **results)
    assert decision["recommended"]["offers"] == offers and (decision["tied_split"] or decision["recommended"])["total"] == approx(1000 + 1000 / speed)


def test_a_commitment_is_billed_in_whole_terms_with_its_minimum_and_its_upfront_payment(tmp_path):
    needs = CFD.replace('"1y"', '"2y"') + "[offer.a]\nmin-nodes.committed = 4\n"
    decision = decided(tmp_path, needs, ["a,3y,1,node-hour,2628"], "provider,term,price,unit,upfront,date\n", a=1)
    best = decision["recommended"]
    assert (best["total"], best["contract_value"], best["upfront"]) == approx((4 * (26280 + 2628), 4 * (26280 + 2628), 4 * 2628))
    assert (best["costs"]["work"], best["costs"]["past_horizon"]) == approx((2000 * 1.1, 4 * 8760 * 1.1))


def test_spot_costs_what_assay_cost_job_says_and_is_never_costed_as_uninterrupted(tmp_path):
    needs = CFD + 'job-size = "36000 steps"\ncheckpoint-every = "1h"\ncheckpoint-time = "3min"\nrestart-time = "10min"\n'
    prices = [*hourly(a=12), "a,spot,4,node-hour"]
    unknown = decided(tmp_path, needs, prices, a={16: 1})
    assert unknown["recommended"]["total"] == approx(100 * 1920) and "interrupt-every" in unknown["gaps"][0]["message"]
    # The manual's job of 10 hours on 16 nodes, which is interrupted every 6 hours.
    assert decided(tmp_path, needs + '[offer.a]\ninterrupt-every = "96h"\n', prices)["recommended"]["total"] == approx(100 * 751.17, abs=0.5)


def test_a_licence_is_paid_for_its_own_workload_and_a_yearly_one_for_the_whole_year(tmp_path):
    needs = CFD + 'licences = ["solver"]\n[workload.md]\nper-year = "360 million steps"\n'
    prices = ["a,any,on-demand,,1,node-hour", "a,any,licence,solver,100,core-year"]
    decision = decided(tmp_path, needs, prices, "provider,instance type,mode,name,price,unit,date\n", a=job_results("cfd", "steps", 1, 1) + job_results("md", "steps", 1, 1))
    assert (decision["recommended"]["costs"]["extras"], decision["recommended"]["total"]) == approx((800, 101_000 + 800))


def test_data_that_the_sheet_does_not_price_is_not_free(tmp_path):
    needs, prices = CFD + 'stored = "1 TiB"\n', [*hourly(a=1, b=1), "b,storage,0.1,GiB-month"]
    decision = decided(tmp_path, needs, prices, a=1, b=1)
    assert decision["recommended"]["costs"]["storage"] == approx(1024 * 0.1 * 12) and decision["runner_up"] is None
    assert "no price for storage" in decision["gaps"][0]["message"]
    assert decided(tmp_path, needs, [*prices, "a,storage,0,GiB-month"])["recommended"]["offers"] == ["a"]


def test_a_deadline_takes_the_cheapest_measured_size_that_meets_it_and_never_a_larger_one(tmp_path):
    needs = CFD + 'job-size = "36000 steps"\ndeadline = "4h"\n'
    decision = decided(tmp_path, needs, hourly(a=1, b=0.1), a={1: 1, 2: 1.8, 4: 3, 8: 4}, b={1: 0.5, 2: 1})
    (work,) = decision["recommended"]["pools"][0]["work"]
    assert (work["run"]["hosts"], work["run"]["efficiency"], work["job_hours"], decision["recommended"]["total"]) == approx((4, 0.75, 10 / 3, 4000 / 3))
    (gap,) = decision["gaps"]
    assert (gap["offer"], gap["lacks"], decision["runner_up"]) == ("b", "scale", None)
    assert "at least 5 hosts" in gap["message"] and "--plan jobs.toml --hosts 'node[1-5]' --label provider=b" in gap["command"]


def test_a_service_holds_whole_nodes_at_a_load_that_meets_its_latency_limit(tmp_path):
    needs = 'horizon = "1y"\n[workload.chat]\njob = ["light", "heavy"]\nper-year = "47.304 billion tokens"\nlatency.tpot-p99 = "50 ms"\n'
    loads = job_results("light", "tokens", 1, 1000, {"tpot-p99": 0.05}) + job_results("heavy", "tokens", 1, 3000, {"tpot-p99": 0.09})
    decision = decided(tmp_path, needs, hourly(a=1, b=0.1, c=0.1), a=loads, b=loads[2:], c=loads[:1])
    assert decision["recommended"]["total"] == approx(2 * 8760)
    assert ["90.0 ms" in decision["gaps"][0]["message"], "not measured" in decision["gaps"][1]["message"]] == [True, True]


def test_a_timed_job_counts_in_its_own_units_or_in_runs(tmp_path):
    timed = [{"probe": "job.command", "metric": "wall-time", "unit": "s", "better": "lower", "value": 1800, "samples": [1800],
              "params": {"program": "solve", "units": 900, "unit": "steps"}}]
    assert decided(tmp_path, CFD + 'job = "solve"\n', hourly(a=1), a=timed)["recommended"]["total"] == approx(2000)
    assert decided(tmp_path, CFD.replace("3.6 million steps", "10 runs") + 'job = "solve"\n', hourly(a=1))["recommended"]["total"] == approx(5)


def test_rejected_disturbed_and_altered_reports_are_left_out(tmp_path):
    command = arguments(tmp_path, CFD, hourly(a=1, b=1, c=1, d=1), a=1, b=job_results("cfd", "steps", 1, 9, marks=["disturbed"]), d=9)
    wrong = {"probe": "cpu.flops", "metric": "fp32", "outcome": "failed", "cause": "wrong-result", "reason": "a wrong sum"}
    offer_report(tmp_path / "reports/c", "c", [*job_results("cfd", "steps", 1, 9), wrong])
    (tmp_path / "reports/d/report.json").write_text((tmp_path / "reports/d/report.json").read_text().replace(":9", ":8"))
    done = assay(*command, "--json")
    decision = json.loads(done.stdout)
    assert (done.returncode, decision["recommended"]["offers"], decision["runner_up"]) == (1, ["a"], None)
    reasons = {out["folder"][-1]: out["reason"] for out in decision["left_out"]}
    assert "disturbed" in reasons["b"] and "reject" in reasons["c"] and "does not verify" in reasons["d"]
    assert [gap["offer"] for gap in decision["gaps"]] == ["b", "c"]


def test_only_the_named_signers_count(tmp_path):
    command = arguments(tmp_path, CFD, hourly(a=1), a=1)
    (tmp_path / "ours.pub").write_bytes(SIGNER.pem)
    assay("keygen", "--out", tmp_path / "other")
    assert [assay(*command, "--key", tmp_path / key).returncode for key in ("ours.pub", "other.pub")] == [0, 3]


def test_work_that_no_offer_was_measured_on_gets_no_recommendation(tmp_path):
    done = assay(*arguments(tmp_path, CFD.replace("steps", "ns"), hourly(a=1), a=1))
    assert done.returncode == 3 and done.stdout.startswith("No offer is known to do cfd")
    assert "its job counts steps" in done.stdout and "assay run --plan" in " ".join(done.stdout.split())


def test_inputs_of_several_sizes_compare_only_in_atom_steps_which_show_no_deadline(tmp_path):
    offers = {name: job_results("cfd", "steps", 1, 1, params={"atoms": atoms}) + job_results("cfd", "atom-steps", 1, atoms)
              for name, atoms in [("a", 8000), ("b", 1000)]}
    message = refusal(*arguments(tmp_path, CFD, hourly(a=1, b=1), **offers))
    assert "Count it in atom-steps" in message and "may-differ" not in message
    needs = CFD.replace("steps", "atom-steps")
    assert decided(tmp_path, needs, hourly(a=1, b=1))["recommended"]["offers"] == ["a"]
    assert "cannot show" in refusal(*arguments(tmp_path, needs + 'job-size = "9000 atom-steps"\ndeadline = "1h"\n', hourly(a=1, b=1)))


def test_different_work_is_never_compared_unless_the_buyer_says_that_it_is_the_same(tmp_path):
    offers = {name: job_results("cfd", "steps", 1, rate, params={"cells": cells}) for name, rate, cells in [("a", 1, 8000), ("b", 9, 1000)]}
    assert re.search(r"needs.toml:3: .* ambiguous: its cells is 8000 .* where.cells = .* may-differ", refusal(*arguments(tmp_path, CFD, hourly(a=1, b=1), **offers)))
    assert decided(tmp_path, CFD + "where.cells = 8000\n", hourly(a=1, b=1))["recommended"]["offers"] == ["a"]
    assert decided(tmp_path, CFD + 'may-differ = ["cells"]\n', hourly(a=1, b=1))["recommended"]["offers"] == ["b"]


def test_two_machines_under_one_name_are_refused(tmp_path):
    offer_report(tmp_path / "reports/gpu", "a", job_results("cfd", "steps", 1, 9), gpus=8)
    assert "'a' is ambiguous, as its GPUs are" in refusal(*arguments(tmp_path, CFD, hourly(a=1), a=1))


def test_prices_in_two_currencies_need_a_rate(tmp_path):
    command = arguments(tmp_path, CFD, ["a,on-demand,1.00 USD,node-hour", "b,on-demand,0.95 EUR,node-hour"], a=1, b=1)
    assert "--exchange EUR=RATE" in refusal(*command)
    decision = assay_json(*command, "--currency", "USD", "--exchange", "EUR=1.2")
    assert (decision["recommended"]["total"], decision["runner_up"]["total"]) == approx((1000, 1140))


def test_a_hostile_name_stays_text_in_the_terminal_the_command_and_the_csv(tmp_path):
    name = HOSTILE.replace(" ", "")
    offer_report(tmp_path / "reports/x", name, [])
    offer_report(tmp_path / "reports/y", "=y", job_results("cfd", "steps", 1, 1))
    command = arguments(tmp_path, CFD, hourly(any=1))
    assert f"provider={name}" in shlex.split(assay_json(*command)["gaps"][0]["command"])
    assert "\x1b" not in assay(*command).stdout
    assert next(csv.DictReader(io.StringIO(assay(*command, "--format", "csv").stdout)))["offers"] == "'=y"


@pytest.mark.parametrize("written, steps", [("3600000 steps", 3.6e6), ("3,600,000 Steps", 3.6e6), ("3.6M steps", 3.6e6), ("3,6 million steps", 3.6e6),
                                            ("3.6e6 step", 3.6e6), ("3\u00a0600\u00a0000\u00a0steps", 3.6e6), ("2 Billion steps", 2e9)])
def test_an_amount_reads_as_people_write_it(tmp_path, written, steps):
    assert math.isclose(decided(tmp_path, CFD.replace("3.6 million steps", written), hourly(a=3600), a=1)["recommended"]["total"], steps)


@pytest.mark.parametrize("needs, line, remedy", [
    (CFD + 'dealine = "4h"', 4, "Did you mean 'deadline'?"),
    (CFD + "deadline = 4", 4, "has no unit"),
    (CFD + 'deadline = "4h"', 4, "Add its size"),
    (CFD + 'job-size = "5 ns"', 4, "Use one unit"),
    (CFD + "growth = 1.2", 4, '"20%"'),
    (CFD + 'growth = "-100%"', 4, "over -100%"),
    (CFD + "utilization = 85", 4, "0.85 or 85%"),
    (CFD + 'latency = "50ms"', 4, "latency.tpot"),
    (CFD + "stored = 20", 4, '"512 GB"'),
    (CFD + 'horizon = "3y"', 4, "is not known here"),
    (CFD + 'licences = ["solver"]', 3, "Add a row"),
    (CFD + 'deadline = ["1h", "2h"]', 4, "Keep one"),
    (CFD + "deadline = 4h", 4, "straight quotes"),
    (CFD + "[offer.nobody]\nmin-nodes = 2", 5, "add its hours"),
    (CFD + "[offer.a]\nmin-nodes = 2.5", 5, "whole number"),
    (CFD + "[offer.a]\nmin-nodes.comitted = 2", 5, "Did you mean 'committed'?"),
    (CFD + "[offer.z]\nhours.cdf = 2", 5, "no workload 'cdf'"),
    (CFD + "[offer.z]\nhours.cfd = 2", 5, "Add job-size"),
    (CFD + "[workload.md]", 4, "Fill it in"),
    (CFD.replace("3.6 million steps", "1,500 steps"), 3, "ambiguous"),
    (CFD.replace("3.6 million steps", "5 million"), 3, '"40 million steps"'),
    (CFD.replace("steps", "steps per month"), 3, '"40 million steps"'),
    (CFD.replace("3.6 million", "1e17 trillion"), 3, "Check its amount"),
    (CFD.replace("per-year", "job-size"), 3, "per-year ="),
    (CFD.replace("[workload.cfd]", "[[workload]]"), 3, "[workload.NAME]"),
    (CFD.replace('"1y"', '"36m"'), 1, "mo for months"),
    (CFD.replace('"1y"', "36"), 1, "to 10 years"),
    (CFD.replace('horizon = "1y"', ""), 1, 'horizon = "3y"'),
    ("horizon = 1\n" + "".join(f'[workload.w{i}]\nper-year = "1 run"\n' for i in range(15)), 31, "over 14"),
])
def test_a_bad_needs_file_gets_the_line_and_the_remedy(tmp_path, needs, line, remedy):
    message = refusal(*arguments(tmp_path, needs, hourly(a=1), a=1))
    assert f"needs.toml:{line}:" in message and remedy in message


def test_the_manuals_offers_without_reports_share_one_price_sheet(tmp_path):
    files = write_worked_example(tmp_path)
    (tmp_path / "needs.toml").write_text(block("decide.md", "hours.crash", "toml"))
    decision = assay_json("decide", *files[:-1])
    # 5,000 node-hours cost less on demand. 13,000 cost less on two committed nodes.
    assert (decision["recommended"]["total"], decision["runner_up"]["total"]) == approx((5000 * 32, 2 * 8760 * 11))
