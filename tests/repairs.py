"""Made-up GPU servers whose parts a test can break, move and replace."""

import copy
import itertools
import json
import uuid

from fleets import Signer
from helpers import assay

NUMBERS = itertools.count(1)
GEMM, COPY = 660e12, 2.6e12


def new_gpu(speed=1.0):
    number = next(NUMBERS)
    return {"uuid": f"GPU-{uuid.UUID(int=number << 96 | number)}", "serial": f"{1650124000000 + number}", "speed": speed * (1 + number % 7 / 1000)}


def result(probe, metric, subject, value, unit, **fields):
    return {"probe": probe, "metric": metric, "subject": subject, "unit": unit, "headline": True, "value": value, "samples": [value] * 8, **fields}


class Server:
    def __init__(self, gpus=8):
        number = next(NUMBERS)
        self.serial, self.disk = f"SRV{number:05}", f"S6XA{number:05}"
        self.memory = [f"{number:04X}{slot:04X}" for slot in range(4)]
        self.gpus = [new_gpu() for _ in range(gpus)]
        self.findings = []  # Those of rules that Assay does not know are kept when a report is judged again.

    def plant(self, subject="node", severity="reject"):
        self.findings.append({"rule": "planted", "severity": severity, "subject": subject, "message": "A planted fault", "remedy": "Mend it."})

    def report(self, name, day, **run):
        health = {"ecc": True, "nvlinks": [{"link": link, "up": True, "remote": "switch", "retries": 0, "recoveries": 0} for link in range(18)]}
        gpus = [{"address": f"0000:{slot + 1}b:00.0", "vendor": "NVIDIA", "device_id": "2330", "driver": "nvidia", "uuid": gpu["uuid"],
                 "serial": gpu["serial"], "model": "NVIDIA H100 80GB HBM3", "memory_bytes": 81559 * 2**20, "driver_version": "570.86.15",
                 "pcie": {"max_generation": 5, "max_width": 16}, "power_limit_watts": 700, "default_power_limit_watts": 700, "health": {**health, **gpu.get("health", {})},
                 "paths": {other["uuid"]: "nvlink" for other in self.gpus if other is not gpu}} for slot, gpu in enumerate(self.gpus)]
        results = [result("gpu.gemm", "bf16", gpu["uuid"], GEMM * gpu["speed"], "FLOP/s", params={"mode": "sustained"}, details={"digest": "5eed"})
                   for gpu in self.gpus]
        results += [result("gpu.memory-bandwidth", "copy", gpu["uuid"], COPY * gpu["speed"], "B/s") for gpu in self.gpus]
        probes = ["gpu.gemm", "gpu.memory-bandwidth"]
        return copy.deepcopy({
            "schema": "assay.report/1",
            "run": {"id": f"run-{next(NUMBERS)}", "started": f"2025-03-{day:02}T12:00:00Z", "seconds": 600, "plan": "standard", "only": probes,
                    "required": probes, "watched": True, **run},
            "node": {"id": self.serial, "name": name, "platform": {"kind": "bare-metal", "product": "Example 8U", "serial": self.serial}},
            "inventory": {"cpu": {"model": "Made-up CPU", "cores": 96}, "memory_bytes": 2**41, "gpus": gpus,
                          "disks": [{"name": "nvme0n1", "serial": self.disk, "model": "Example 3840", "address": "0000:c1:00.0"}]},
            "health": {"memory_modules": [{"slot": f"DIMM{slot}", "serial": serial, "bytes": 2**39} for slot, serial in enumerate(self.memory)]},
            "gpus_after": [{"gpu": gpu["uuid"], "health": gpu["health"], "xids_watched": True} for gpu in gpus],
            "gpu_telemetry": [{"gpu": gpu["uuid"], "probe": "gpu.gemm", "samples": 100, "pcie_generation": 5, "pcie_width": 16} for gpu in gpus],
            "measurements": results, "retests": results, "verdict": {"findings": self.findings}})


class Rack:
    """Round N is in the folder roundN, and is tested on day 5N of one month, unless a test says otherwise."""

    def __init__(self, work, count, gpus=8):
        self.work, self.signer, self.rounds, self.rows, self.outputs = work, Signer(), [], [], itertools.count(1)
        self.servers = {f"gpu{number:02}": Server(gpus) for number in range(1, count + 1)}
        (work / "operator.pub").write_bytes(self.signer.pem)
        (work / "nodes.csv").write_text("name,mac,Rack,Unit,Asset tag\n" + "".join(
            f"{name},52:54:00:00:00:{number:02x},R{number // 4 + 1},{number % 4 * 8 + 2},A-{7000 + number}\n" for number, name in enumerate(self.servers)))

    def __getitem__(self, name):
        return self.servers[name]

    def test(self, *names, day=None, change=lambda report: None, **run):
        """A new round, of all nodes unless some are named."""
        self.rounds.append(self.work / f"round{len(self.rounds) + 1}")
        for name in names or self.servers:
            report = self[name].report(name, day or 5 * len(self.rounds), **run)
            change(report)
            self.signer.write(self.rounds[-1] / name, report, {"report.html": f"<p>{name}".encode()})

    def record(self, node, part, action, day=None):
        self.rows.append(f"{node},{part},{action},2025-03-{day or 5 * len(self.rounds) + 2:02},RMA-{len(self.rows) + 1}\n")

    def judge(self, *options, rounds=None):
        """Returns the rules that stand against each node. The whole report is in `fleet`, and its folder in `out`."""
        (self.work / "repairs.csv").write_text("node,part,action,date,ticket\n" + "".join(self.rows))
        self.out = self.work / f"fleet{next(self.outputs)}"
        done = assay("fleet", *(rounds or self.rounds), "--repairs", "repairs.csv", "--nodes", "nodes.csv", "--key", "operator.pub",
                     "--out", self.out, "--json", *options, cwd=self.work)
        assert done.returncode in (0, 1, 3), done.stderr
        self.fleet = json.loads(done.stdout)
        assert done.returncode == {"accept": 0, "reject": 1, "incomplete": 3}[self.fleet["verdict"]["result"]]
        found = {node["name"]: {f["rule"] for f in node["findings"] if f["severity"] != "warning"}
                 for node in [*self.fleet["nodes"], {"name": "", **self.fleet["verdict"]}]}
        return {name: rules for name, rules in found.items() if rules}

    def message(self, rule):
        findings = [f for node in [*self.fleet["nodes"], self.fleet["verdict"]] for f in node["findings"]]
        return next(f["message"] for f in findings if f["rule"] == rule)
