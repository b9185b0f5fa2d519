"""assay import, on the logs of applications and of the benchmarks that jobs can run."""

import ast
import csv
from collections import Counter

import pytest
from helpers import SHARED, TOP, assay, assay_json, figures, findings, needs_shared
from pytest import approx
from test_import import SPOT_CHECKS, imported, one

DAY, MIB = 86400, 2**20


def sample(name):
    """Our own small logs, which also seed the fuzzer."""
    return (TOP / "tests/fuzz/import" / name).read_text()


def rate(report, unit, **params):
    return one(report, "job.command", "rate", {"unit": unit, **params})


def value(report, metric):
    return one(report, "job.command", metric)["value"]


def failed_tests(report):
    return [m for m in report["measurements"] if m["outcome"] == "failed"]


def per_gpu(report):
    return sorted(report["measurements"], key=lambda m: m["subject"])


def llama_rate(report, model, test):
    unit, size = ("prompt tokens", "prompt") if test.startswith("pp") else ("tokens", "generated")
    return rate(report, unit, model=model, **{size: int(test[2:])})["value"]


# What a report says of each fact in FACTS.tsv, by tool.
IN_A_REPORT = {
    "dcgmi": {
        "verdict": lambda r: "fail" if failed_tests(r) else "pass",
        "failed_tests": lambda r: "; ".join(
            f"{m['params']['test']}: Fail" + (f" - GPU: {m['subject'][4:]}" if m["subject"] != "node" else "") for m in failed_tests(r)
        ) or "none",
        "statuses": lambda r: Counter({"measured": "Pass", "skipped": "Skip"}[m["outcome"]] for m in r["measurements"]),
    },
    "gpu-burn": {
        "flops_per_gpu": lambda r: tuple(m["value"] for m in per_gpu(r)),
        "verdicts": lambda r: ",".join("OK" if m["marks"] == ["imported"] and m["value"] else "FAULTY" for m in per_gpu(r)),
    },
    "gromacs": {"ns_per_day": lambda r: rate(r, "ns")["value"] * DAY, "simulated_s_per_s": lambda r: rate(r, "ns")["value"] * 1e-9},
    "hpcg": {"flops": lambda r: rate(r, "FLOP")["value"]},
    "ior": {f"{way}_bytes_per_s": lambda r, way=way: one(r, "fs.bandwidth", way)["value"] for way in ("write", "read")},
    "lammps": {
        "timesteps_per_s": lambda r: rate(r, "steps")["value"],
        "atom_steps_per_s": lambda r: rate(r, "atom-steps")["value"],
        "loop_s": lambda r: rate(r, "steps")["details"]["loop_seconds"],
    },
    "llama-bench": {"rows": lambda r: len(r["measurements"]), "tokens_per_s": llama_rate},
    "megatron": {
        "iterations": lambda r: rate(r, "steps")["details"]["steps"],
        "seconds_per_iteration": lambda r: 1 / rate(r, "steps")["value"],
        "flops_per_gpu": lambda r: value(r, "flops-per-gpu"),
    },
    "openfoam": {
        "steps": lambda r: rate(r, "steps")["details"]["steps"],
        "execution_s": lambda r: rate(r, "steps")["details"]["execution_seconds"],
        "seconds_per_step": lambda r: 1 / rate(r, "steps")["value"],
    },
    "stream": {
        "triad_bytes_per_s": lambda r: one(r, "memory.bandwidth", "triad")["value"],
        "validates": lambda r: not findings(r, "unchecked"),
    },
    "torchtitan": {"tokens_per_s_per_gpu": lambda r: value(r, "tokens-per-gpu"), "mfu": lambda r: value(r, "mfu")},
    "vllm": {
        "output_tokens_per_s": lambda r: rate(r, "tokens")["value"],
        "total_tokens_per_s": lambda r: rate(r, "total tokens")["value"],
        "mean_ttft_s": lambda r: value(r, "ttft-mean"),
    },
}


@needs_shared
def test_every_folder_of_real_logs_is_checked_here_or_elsewhere():
    others = {name.split("/")[0] for name in SPOT_CHECKS} | {"nvidia-smi"}
    assert {folder.name for folder in (SHARED / "bench").iterdir()} == others | set(IN_A_REPORT)


@needs_shared
@pytest.mark.parametrize("tool", IN_A_REPORT)
def test_real_logs_give_the_recorded_facts(work, tool):
    with open(SHARED / "FACTS.tsv") as file:
        facts = list(csv.DictReader(file, delimiter="\t"))
    for log in sorted((SHARED / "bench" / tool).iterdir()):
        report = imported(work, log)
        assert report["run"]["imported"][0]["tool"] == tool.replace("megatron", "megatron-lm")
        assert (report["verdict"]["result"] == "reject") == ("thermal" in log.name)
        assert bool(findings(report, "not-measured")) == (log.name == "fail-deployment.txt")
        own = [fact for fact in facts if fact["file"] == f"bench/{tool}/{log.name}"]
        assert own
        for fact in own:
            name, *which = fact["fact"].split()
            found = IN_A_REPORT[tool][name](report, *which)
            assert found == (fact["value"] if isinstance(found, str) else approx(ast.literal_eval(fact["value"]), rel=1e-8, abs=0)), fact


@pytest.mark.parametrize(
    "name, unit, per_second, params, details",
    [
        ("gromacs.log", "ns", 0.001, {"atoms": 90000, "precision": "mixed", "timestep_fs": "2", "hosts": 2}, {"ranks": 16, "threads": 4, "version": "2024.2"}),
        ("gromacs.log", "steps", 500, {}, {}),
        ("lammps.log", "ns", 10.8 / DAY, {"atoms": 32000, "potential": "eam", "timestep_fs": "5"}, {"ranks": 4, "version": "2 Aug 2023 - Update 3"}),
        ("lammps.log", "atom-steps", 8e5, {}, {}),
        ("openfoam.log", "steps", 0.5, {"solver": "simpleFoam", "precision": "double", "hosts": 2}, {"ranks": 8, "version": "v2312 OPENFOAM=2312"}),
        ("megatron-lm.log", "tokens", 128000, {"model": "layers24-hidden1024", "precision": "bfloat16", "batch": 64, "sequence": 1000}, {"ranks": 8}),
        ("torchtitan.log", "tokens", 48000, {"model": "llama3 8B", "batch": 4, "sequence": 8000}, {"ranks": 8}),
        ("torchtitan.log", "steps", 1.5, {}, {}),
        ("vllm.log", "tokens", 500, {"model": "small-8b", "prompt": "1000", "generated": "200", "concurrency": "8"}, {}),
        ("llama-bench.md", "tokens", 12.5, {"precision": "Q4_K - Medium", "generated": 128, "depth": 4096, "hosts": 1}, {"threads": 8, "version": "0123abc"}),
        ("llama-bench.json", "tokens", 40, {"model": "small.gguf", "precision": "Q8_0", "batch": 2048}, {"threads": 8}),
        ("hpcg.txt", "FLOP", 12.5e9, {"input": "208x208x104"}, {"ranks": 4, "version": "3.1"}),
    ],
)  # fmt: skip
def test_a_rate_leaves_out_the_start_up_and_keeps_its_work(work, name, unit, per_second, params, details):
    report = imported(work, sample(name) * 2)
    found = rate(report, unit, **params)
    assert found["samples"] == approx([per_second] * 2) and details.items() <= found["details"].items()
    assert all(m["outcome"] == "measured" for m in report["measurements"])


def test_a_slow_simulation_keeps_its_digits(work):
    slow = sample("lammps.log").replace("of 4 on", "of 70000 on").replace("10.800 ns/day, 2.222 hours/ns, 25.000", "0.001 ns/day, 38888.889 hours/ns, 0.001")
    report = imported(work, slow)
    assert (rate(report, "steps")["value"], rate(report, "ns")["value"]) == (approx(100 / 70000), approx(5e-4 / 70000))


def test_openfoam_is_timed_by_the_clock_where_it_waited(work):
    assert rate(imported(work, sample("openfoam.log").replace("ClockTime = 14", "ClockTime = 29")), "steps")["value"] == approx(0.1)


def test_torchtitan_needs_its_number_of_gpus(work):
    steps = "".join(sample("torchtitan.log").splitlines(True)[3:])
    assert not figures(imported(work, steps), "job.command", "rate")
    assert rate(imported(work, steps, "--ranks", 2), "tokens")["value"] == approx(12000)
    newer = sample("torchtitan.log").replace("2-D device mesh with ['dp_shard', 'tp'], [4, 2]", "device mesh with parallelism: pp=2, dp_replicate=1, dp_shard=8, cp=1, tp=1, ep=4")
    assert rate(imported(work, newer), "tokens")["details"]["ranks"] == 16


def test_ior_that_the_page_cache_may_have_served_is_marked(work):
    def marks(text):
        return [m["marks"] for m in imported(work, text)["measurements"]]

    assert one(imported(work, sample("ior.txt")), "fs.bandwidth", "read", {"layout": "file-per-rank", "bytes": 4 * MIB})["value"] == 2000 * MIB
    assert marks(sample("ior.txt")) == [["imported"]] * 2
    assert marks(sample("ior.txt").replace(" -e", "").replace("3 1 1 0", "3 1 0 0")) == [["buffered", "imported"]] * 2


def test_dcgm_rejects_only_for_a_fault_of_the_hardware(work):
    table, json = (imported(work, sample(name)) for name in ("dcgmi.txt", "dcgmi.json"))
    assert {m["subject"]: m["cause"] for m in table["measurements"]} == {"gpu:0": None, "gpu:1": "device-error", "gpu:2": "misconfigured"}
    assert {m["subject"]: m["cause"] for m in json["measurements"]} == {"gpu:0": None, "gpu:1": "misconfigured"}
    assert (table["verdict"]["result"], json["verdict"]["result"]) == ("reject", "incomplete")


@pytest.mark.parametrize(
    "name, last_words",
    [
        ("gromacs.log", "Performance:       86"), ("lammps.log", "800.000 katom-step/s"), ("openfoam.log", "ClockTime = 11 s"),
        ("megatron-lm.log", "(ms): 60"), ("torchtitan.log", "tps: 6,1"), ("vllm.log", "P99 TTFT (ms):"), ("vllm.log", "test run..."),
        ("llama-bench.json", '"avg_ts": 4'), ("llama-bench.md", "  90.0"), ("hpcg.txt", "rating of=1"), ("stream.txt", "Triad:          48"),
        ("ior.txt", "read 2100.00 1900.00 20"), ("gpu-burn.txt", "60 C - 61 C"), ("dcgmi.json", '"results" :'), ("dcgmi.txt", "4.2.3"),
    ],
)  # fmt: skip
def test_a_run_that_was_cut_off_has_no_value(work, name, last_words):
    text = sample(name)
    report = imported(work, text[: text.index(last_words) + len(last_words)])
    assert {(m["outcome"], m["value"]) for m in report["measurements"]} == {("crashed", None)}
    assert report["verdict"]["result"] == "incomplete" and "stops" in findings(report, "not-measured")[0]["message"]


@pytest.mark.parametrize(
    "name, old, new, result, words",
    [
        ("gromacs.log", "       Time:", "Fatal error:\nToo many LINCS warnings\n", "incomplete", "LINCS"),
        ("gromacs.log", "       Time:", "Received the TERM signal, stopping within 100 steps\n", "incomplete", "at a signal"),
        ("lammps.log", "Total wall", "ERROR: Lost atoms\n", "incomplete", "Lost atoms"),
        ("openfoam.log", "Time = 3\n", "[2] --> FOAM FATAL ERROR:\n[2] Negative temperature\n", "incomplete", "Negative temperature"),
        ("megatron-lm.log", "9.0E+00", "nan", "incomplete", "loss is nan"),
        ("torchtitan.log", "step: 20  loss:", "Traceback (most recent call last):\ntorch.OutOfMemoryError: no memory\n", "incomplete", "OutOfMemoryError"),
        ("vllm.log", "requests:                     100", "requests: 60", "incomplete", "only 60 of 100"),
        ("llama-bench.json", sample("llama-bench.json"), "main: error: failed to load model 'a.gguf'", "incomplete", "failed to load"),
        ("hpcg.txt", "is VALID with a GFLOP/s rating of=12.5", "is=INVALID.", "reject", "invalid"),
        ("stream.txt", "Solution Validates:", "Failed Validation on array a[],", "reject", "array a[]"),
        ("ior.txt", "Summary", "WARNING: Incorrect data on read (3 errors found).\n", "reject", "3 errors"),
        ("gpu-burn.txt", "0 - 0   temps: 50 C - 51", "7  (WARNING!)- 7  (WARNING!)  temps: 50 C - 51", "reject", "wrong results"),
        ("gpu-burn.txt", "0 - 0   temps: 60", "-53  (DIED!)- 12  (DIED!)  temps: 60", "incomplete", "died"),
        ("gpu-burn.txt", "(18000 Gflop/s) - 300 (17000", "(0 Gflop/s) - 0 (0", "incomplete", "printed 0"),
    ],
    ids=range(14),
)  # fmt: skip
def test_a_run_that_failed_has_no_value(work, name, old, new, result, words):
    report = imported(work, sample(name).replace(old, new))
    assert not any(m["value"] for m in report["measurements"])
    assert report["verdict"]["result"] == result and words in " ".join(f["message"] for f in report["verdict"]["findings"])


def compared(work, texts, *flags):
    """Offers a and b, at 3.60 a node-hour, which is a thousandth a second."""
    for provider, text in zip("ab", texts):
        imported(work, text, "--label", f"provider={provider}", "--label", "instance-type=m", *flags)
    (work / "prices.csv").write_text("provider,instance_type,price per hour\na,m,3.60\nb,m,3.60\n")
    return assay_json("compare", work, "--prices", work / "prices.csv")


@pytest.mark.parametrize(
    "name, old, new",
    [
        ("gromacs.log", "90000 Atoms", "9000 Atoms"), ("gromacs.log", "2024.2", "2024.2 (double precision)"), ("gromacs.log", "0.002", "0.004"),
        ("lammps.log", "eam/omp", "lj/cut"), ("megatron-lm.log", "size:    64", "size:    32"), ("megatron-lm.log", " None", " hybrid"),
        ("megatron-lm.log", " 24", " 12"), ("torchtitan.log", "length 8000", "length 4000"), ("vllm.log", "small-8b", "large-70b"),
        ("vllm.log", " 100000", " 10000"), ("llama-bench.json", "Q8_0", "F16"), ("llama-bench.json", "2048", "512"),
        ("stream.txt", "100000000", "1000"), ("ior.txt", "1073741824", "1048576"), ("gpu-burn.txt", "FLOATS", "FLOATS, using Tensor Cores"),
    ],
)  # fmt: skip
def test_different_work_is_never_ranked_together_even_under_one_name(work, name, old, new):
    result = compared(work, [sample(name), sample(name).replace(old, new)], "--job", "ours", "--hosts", 2)
    assert result["figures"] and not any(ranking["best"] for ranking in result["figures"] + result["costs"])


def test_the_same_work_on_other_ranks_is_ranked_and_priced_for_its_hosts(work):
    faster = sample("gromacs.log").replace("86.400", "172.800").replace("16 MPI", "32 MPI")
    costs = {cost["metric"]: cost for cost in compared(work, [sample("gromacs.log"), faster])["costs"]}
    assert [offer["value"] for offer in costs["per-ns"]["offers"]] == approx([2, 1])
    assert [offer["value"] for offer in costs["per-step"]["offers"]] == approx([4e-6, 2e-6])
    assert costs["per-ns"]["best"] == ["b m"] and "173 ns/day" in assay("compare", work).stdout


@pytest.mark.parametrize("flags, remedy", [(("--hosts", 1), "--job NAME"), (("--job", "chat"), "--hosts")])
def test_a_log_that_does_not_state_its_work_or_its_hosts_is_not_ranked(work, flags, remedy):
    result = compared(work, [sample("vllm.log"), sample("vllm.log").replace("500.00", "1000.00")], *flags)
    assert not any(ranking["best"] for ranking in result["figures"] + result["costs"]) and remedy in result["differences"][0]


def test_tokens_are_priced_with_their_latency(work):
    faster = sample("vllm.log").replace("500.00", "1000.00").replace("400.00", "950.00")
    (cost,) = compared(work, [sample("vllm.log"), faster], "--job", "chat", "--hosts", 1)["costs"]
    assert (cost["unit"], [offer["value"] for offer in cost["offers"]]) == ("USD/million tokens", approx([2, 1]))
    text = assay("compare", work, "--prices", work / "prices.csv", "--format", "markdown").stdout
    assert "Per million tokens (job chat" in text and "p99 TTFT of 950 ms" in text
