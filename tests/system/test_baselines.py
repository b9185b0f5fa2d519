"""The built-in marks against the published results, a user's own, and real fleets."""

import csv
import json
import tomllib
from collections import defaultdict

import pytest
from fleets import Signer, node_report
from helpers import SHARED, TOP, assay, needs_shared

PUBLISHED = {"gpu.gemm fp16": ("gemm_fp16", "gemm_bf16"), "gpu.gemm fp8": ("gemm_fp8",), "gpu.flops fp32": ("fp32",),
             "gpu.memory-bandwidth copy": ("mem_bw",), "gpu.transfer to-device": ("h2d",), "gpu.transfer to-host": ("d2h",)}


def amount(text):
    number, unit = text.split()
    return float(number) * {"G": 1e9, "T": 1e12, "P": 1e15}[unit[0]]


def results(work, *flags):
    done = assay("fleet", "in", "--json", *flags, cwd=work)
    assert done.returncode in (0, 1, 3), done.stderr
    return {node["name"]: node["result"] for node in json.loads(done.stdout)["nodes"]}


@needs_shared
def test_each_gpus_mark_lies_between_half_its_best_result_and_its_lowest():
    with open(SHARED / "baselines/gpus.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                if row["kind"] == "measured" and "SUSPECT" not in row["conditions"] and "no BF16" not in row["conditions"]]
    checked = 0
    for part, baselines in tomllib.loads((TOP / "report/verdict/baselines/gpus.toml").read_text()).items():
        assert all(baseline["source"] for baseline in baselines.values())
        for name in PUBLISHED.keys() & baselines.keys():
            values = [float(row["value"]) for row in rows if row["pci_device_id"] == "0x" + part[-4:] and row["metric"] in PUBLISHED[name]
                      and not (row["model"].startswith("Tesla") and row["metric"] == "gemm_bf16")]
            if values:
                low, high = (0.55 * max(values), 0.85 * min(values))
                low, high = (low, high) if low <= high else (0.5 * max(values), min(values))
                assert low * 0.995 <= amount(baselines[name]["mark"]) <= high * 1.005, (part, name)
                checked += 1
    assert checked > 80


def test_baselines_from_a_healthy_fleet_accept_its_peers_and_no_node_at_half_speed(work):
    def write(name, flops):
        Signer().write(work / "in" / name, {**node_report(name, flops), "baselines": []})

    for number in range(3):
        write(f"n{number}", 1e12 + number * 1e10)
    assert "no part was measured on 4 healthy nodes" in assay("fleet", "in", "--write-baselines", "own.toml", cwd=work).stderr
    write("n3", 1e12)
    write("slow", 0.5e12)
    assert set(results(work, "--write-baselines", "own.toml").values()) == {"incomplete"}
    assert "already exists" in assay("fleet", "in", "--write-baselines", "own.toml", cwd=work).stderr
    assert tomllib.loads((work / "own.toml").read_text())["cpu 8 x Made-up CPU"]["cpu.flops fp64"]["mark"] == "691 GFLOP/s"
    assert [name for name, result in results(work, "--baselines", "own.toml").items() if result != "accept"] == ["slow"]
    assert "the pass mark is 691 GFLOP/s" in " ".join(assay("judge", "in/slow", "--baselines", "own.toml", cwd=work).stdout.split())


@needs_shared
@pytest.mark.parametrize("file", ["cpu-stream.csv", "gpu-stream.csv", "sysbench-cpu.csv"])
def test_in_real_fleets_the_one_odd_node_is_found_and_every_other_is_accepted(work, file):
    groups = defaultdict(lambda: defaultdict(list))
    with open(SHARED / "fleets" / file) as table:
        for row in csv.DictReader(table):
            groups[row["group"]][row["node"]].append(row)
    signer = Signer()
    for group, nodes in groups.items():
        for node, rows in nodes.items():
            report = node_report(f"{group}-{node}", labels={"class": group}, only=["memory.stream"], required=[])
            report["node"]["platform"]["kind"] = "vm"
            report["inventory"]["gpus"] = [{"uuid": f"{group}-{node}-{row['device']}", "model": "V100"} for row in rows if row["device"]]
            # Each counts as measured twice, so that it could reject.
            report["measurements"] = report["retests"] = [
                {"probe": "gpu.stream" if row["device"] else "memory.stream", "metric": row["metric"], "unit": "B/s", "headline": True,
                 "subject": f"{group}-{node}-{row['device']}" if row["device"] else "node", "value": float(row["value"])} for row in rows]
            signer.write(work / "in" / report["node"]["name"], report)
    odd = [name for name, result in results(work).items() if result != "accept"]
    assert odd == (["azure-aks-gpu-size32-19"] if file == "sysbench-cpu.csv" else [])
