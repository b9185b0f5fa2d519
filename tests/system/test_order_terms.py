"""What an order can say of one node: names as quotes give them, versions, GPU settings, and instance types."""

import csv
import json
import re

import pytest
from fleets import Signer, node_report
from helpers import SHARED, assay, assay_json, needs_shared

pytestmark = pytest.mark.measures

ORDER_RULES = {"not-as-ordered", "part-missing", "order-unknown"}


def h100(**changes):
    health = {"ecc": True, "nvlinks": [{"link": link, "up": True} for link in range(18)]}
    return {"address": "0000:18:00.0", "vendor": "NVIDIA", "uuid": "GPU-0", "model": "NVIDIA H100 80GB HBM3", "memory_bytes": 81559 * 2**20,
            "vbios": "96.00.9F.00.01", "driver_version": "550.127.08", "cuda_version": "12.4", "power_limit_watts": 700,
            "default_power_limit_watts": 700, "health": health, **changes}


def judged(work, folder, order):
    (work / "order.toml").write_text(order)
    done = assay("judge", folder, "--expect", work / "order.toml", "--json")
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)["verdict"]["findings"]


def mismatches(work, order, gpu=None, **run):
    report = node_report("n1", **run)
    report["inventory"].update(gpus=[gpu or h100()], bios={"version": "2.10a"}, disks=[{"name": "nvme0n1", "firmware": "GDC5602Q"}])
    report["inventory"]["cpu"].update(model="Intel(R) Xeon(R) Platinum 8480+", microcode="0x2b0005c0")
    report["measurements"][0]["details"] = {"library": "NCCL 2.21.5"}
    Signer().write(work / "r", report)
    return [(f["severity"], f["rule"]) for f in judged(work, work / "r", order) if f["rule"] in ORDER_RULES]


@pytest.mark.parametrize("table, key, right, wrong", [
    ("gpus", "model", ["H100 SXM", "H100-SXM5-80GB", "NVIDIA HGX H100 80 GB", "NVIDIA H100 Tensor Core GPU"],
     ["H100 PCIe", "H100 NVL", "H100 SXM 94GB", "H100 SXM4", "H200 SXM", "Tesla SXM"]),
    ("cpu", "model", ["Intel® Xeon® Platinum 8480+ Processor"], ["Xeon 8480", "Processor"]),
    ("software", "driver", [">= 550.54.15", "550.54+", "≥550", "535 or later", "550", "550.127.08"], [">= 550.128", ">= 560", "55", "550.12"]),
    ("software", "cuda", [">= 12.4.0", ">= 11.8"], [">= 12.10", ">= 12.4.1"]),
    ("software", "nccl", [">= 2.9", "2.21"], [">= 2.22", "2.2"]),
    ("gpus", "firmware", [">= 96.00.99", "96.00.9f.*"], [">= 96.00.A0", "96.00"]),
    ("cpu", "microcode", [">= 0x2b000590"], [">= 0x2b000603"]),
    ("node", "firmware", [">= 2.9b", ">= 2.10"], [">= 2.10b"]),
    ("disks", "firmware", [">= GDC5302Q"], [">= GDC5902Q", ">= EDA5302Q"]),
    ("gpus", "power-limit", ["700 W", "0.6 kW"], ["750W"]),
    ("gpus", "ecc", ["on"], ["off"]),
    ("gpus", "nvlinks", ["18"], ["19"])])
def test_a_term_matches_what_it_means_and_nothing_else(work, table, key, right, wrong):
    found = {value: mismatches(work, f'[{table}]\n{key} = "{value}"\n') for value in right + wrong}
    assert found == {value: [] if value in right else [("reject", "not-as-ordered")] for value in found}


def test_a_link_that_is_down_does_not_count_and_an_unread_setting_does_not_pass(work):
    gpu = h100()
    gpu["health"]["nvlinks"][3]["up"] = False
    assert mismatches(work, "[gpus]\nnvlinks = 18\n", gpu) == [("reject", "not-as-ordered")]
    assert mismatches(work, "[gpus]\necc = true\n", h100(health=None)) == [("incomplete", "order-unknown")]


def test_the_images_own_software_does_not_reject_a_node(work):
    assert mismatches(work, '[software]\ndriver = ">= 570"\n', image={"id": "assay"}) == [("incomplete", "not-as-ordered")]


@pytest.mark.parametrize("ordered, severity", [("500 W", "warning"), ("600 W", "incomplete")])
def test_a_power_limit_that_was_ordered_is_intended(work, ordered, severity):
    report = node_report("n1", required=["gpu.gemm"])
    report["inventory"]["gpus"] = [h100(power_limit_watts=500)]
    Signer().write(work / "r", report)
    found = judged(work, work / "r", f'[gpus]\npower-limit = "{ordered}"\n')
    assert [f["severity"] for f in found if f["rule"] == "gpu-power-limit"] == [severity]


@needs_shared
@pytest.mark.parametrize("dump, right, wrong", [
    ("2xh100-upcloud", "H100 SXM5 80GB", "H100 PCIe"), ("8xh200-gcp", "HGX H200 141GB HBM3e SXM", "H200 NVL"), ("8xb200", "B200 SXM 180GB", "GB200"),
    ("16xa100-gcp", "A100 SXM 40GB", "A100 SXM 80GB"), ("4xa100-pcie-azure", "A100 PCIe 80 GB", "A100 SXM"), ("1xl40s", "L40S 48GB PCIe", "L40"),
    ("8xv100-aws", "NVIDIA V100 SXM 32GB", "V100 16GB"), ("1xl4-vgpu-aws", "L4", "L4 24GB"), ("4xgb200", "GB200", "B200 SXM")])
def test_real_gpus_match_their_quoted_names(work, dump, right, wrong):
    assay("import", SHARED / f"machines/nvidia-smi/{dump}.xml", "--out", work / "r")
    rules = [{f["rule"] for f in judged(work, work / "r", f'[gpus]\nmodel = "{name}"\n')} & ORDER_RULES for name in (right, wrong)]
    assert rules == [set(), {"not-as-ordered"}]


@pytest.mark.parametrize("text, message", [
    ('[software]\ndriver = "> 550"', "order.toml:2: '> 550' is not a version"), ("[software]\ncuda = 12.10", "Put it in quotes"),
    ('[software]\nnccl = ">= 2.*"', "not a version"), ("[gpus]\npower-limit = 700", "no unit"), ('[gpus]\necc = "maybe"', "neither true nor false"),
    ("nodes = 64", "below [cluster]"), ("[cluster]\nnode = 64", "Did you mean 'nodes'?"), ("[cluster]\nmay-be-out = 1", "no count"),
    ("[cluster]\nnodes = 2\nmay-be-out = 2", "all of its nodes"), ('[cluster]\nnodes = 2\nmay-be-out = "5 %"', "not a count of nodes"),
    ("[cluster]\nnodes = 5\n[kinds.a]\nnodes = 4", "Make them agree"), ("[kinds.a]\nnodes = 4\n[kinds.b.cpu]\ncores = 4", "only some kinds"),
    ('[kinds.a]\nburn-in = "1h"', "for the whole order"), ("[kinds.a]\ncount = 4", "[kinds.a] has no key 'count'"),
    ('[disks]\nsize = "1 TB"\n[kinds.a.disks.data]\ncount = 2', "Give each a count"),
    ('[cluster]\nnodes = 8\n[floors]\n"nccl.allreduce bus-bandwidth hosts=16" = "1 GB/s"', "order.toml:4: this floor is for 16 hosts"),
    ('[floors]\n"cpu.flops fp64 hosts=2" = "1 GFLOP/s"', "not a collective"), ('[floors]\n"nccl.allreduce time hosts=2 algorithm=tree" = "1 s"', "algorithm=auto"),
    ('[kinds.a.floors]\n"nccl.allreduce time hosts=2" = "1 s"', "Move it to [floors]")])
def test_a_mistake_is_named_before_anything_runs(work, text, message):
    (work / "order.toml").write_text(text)
    done = assay("plan", "--expect", work / "order.toml")
    assert done.returncode == 2 and message in " ".join(done.stderr.split())


def sold(order):
    """An order's numbers, by table and key."""
    facts = {}
    for table in order["parts"]:
        name = table["name"] or table["kind"]
        facts[name, "count"] = table["count"]
        facts.update({(name, key["name"]): key["any_of"][0] if key["number"] is None else key["number"] for key in table["properties"]})
    return facts


@needs_shared
@pytest.mark.parametrize("file", sorted((SHARED / "instances").glob("*/*")), ids=lambda file: file.name)
def test_a_providers_description_gives_an_order_that_agrees_with_its_facts(file):
    with open(SHARED / "FACTS.tsv") as table:
        facts = {row[1]: row[2] for row in csv.reader(table, delimiter="\t") if row[0] == str(file.relative_to(SHARED))}
    order = assay_json("expect", "--instance-type", file)
    if file.parent.name == "aws":
        has = sold(order)
        gpus = f"{has['gpus', 'count']} x {has['gpus', 'model']} {has['gpus', 'memory'] / 2**20:.0f} MiB" if ("gpus", "count") in has else "none"
        assert facts == {"vcpus": f"{has['cpu', 'threads']:.0f}", "cores": f"{has['cpu', 'cores']:.0f}", "memory_bytes": f"{has['memory', 'size']:.0f}",
                         "architecture": has["cpu", "architecture"], "gpus": gpus,
                         "local_disk_bytes": f"{has.get(('local', 'count'), 0) * has.get(('local', 'size'), 0):.0f}",
                         "network": re.search(r'sold as "(.*)"', assay("expect", "--instance-type", file).stdout)[1]}
        network = json.loads(file.read_text())["InstanceTypes"][0]["NetworkInfo"]
        assert has.get(("efa", "count")) == network.get("EfaInfo", {}).get("MaximumEfaInterfaces")
        return
    kinds = {kind["name"]: kind for kind in order["kinds"]} or {order["name"]: order}
    assert set(kinds) == {name.lower() for name in facts}
    for name, fact in facts.items():
        for has in (sold(kinds[name.lower()]), sold(assay_json("expect", "--instance-type", file, "--name", name))):
            assert f"vcpus {has['cpu', 'threads']:.0f} memory_bytes {has['memory', 'size']:.0f} gpus {has.get(('gpus', 'count'), 0)}".startswith(fact)


AWS = {"InstanceTypes": [{
    "InstanceType": "x1.large", "VCpuInfo": {"DefaultVCpus": 8, "DefaultCores": 8}, "MemoryInfo": {"SizeInMiB": 65536},
    "ProcessorInfo": {"SupportedArchitectures": ["arm64"]}, "NetworkInfo": {"EfaInfo": {"MaximumEfaInterfaces": 2}},
    "InstanceStorageInfo": {"Disks": [{"Count": 1, "SizeInGB": 950}]}}]}


@pytest.mark.parametrize("ports, attachment, wrong", [(2, "local", []), (1, "local", ["[rdma-ports.efa]"]), (2, "network", ["[disks.local]"])])
def test_a_vm_is_checked_for_the_efa_and_the_local_disks_that_it_was_sold_with(work, ports, attachment, wrong):
    (work / "type.json").write_bytes(json.dumps(AWS).encode("utf-16"))
    report = node_report("vm")
    report["node"]["platform"] = {"kind": "vm", "provider": "aws", "instance_type": "x1.large"}
    report["inventory"]["cpu"].update(threads=8, architecture="aarch64")
    report["inventory"].update(rdma_ports=[{"device": f"efa_{n}", "link_layer": "Unknown", "state": "ACTIVE"} for n in range(ports)],
                               disks=[{"name": "nvme1n1", "bytes": 950 * 10**9, "attachment": attachment}])
    Signer().write(work / "r", report)
    found = judged(work, work / "r", assay("expect", "--instance-type", work / "type.json").stdout)
    assert [f["message"].split(":")[0] for f in found if f["rule"] in ORDER_RULES] == wrong


def test_gpus_local_disks_and_constrained_sizes_are_read_from_google_and_azure(work):
    google = {"name": "a3-highgpu-8g", "guestCpus": 208, "memoryMb": 1916928, "bundledLocalSsds": {"partitionCount": 16},
              "accelerators": [{"guestAcceleratorType": "nvidia-h100-80gb", "guestAcceleratorCount": 8}]}
    azure = {"vCPUs": "64", "vCPUsAvailable": "32", "MemoryGB": "3.5", "RdmaEnabled": "True", "NvmeDiskSizeInMiB": "2000", "NvmeSizePerDiskInMiB": "500"}
    skus = [{"resourceType": "disks", "name": "Premium_LRS"},
            {"resourceType": "virtualMachines", "name": "Standard_X64-32", "capabilities": [{"name": k, "value": v} for k, v in azure.items()]}]
    for description, wanted in [(google, {("gpus", "count"): 8, ("gpus", "model"): "h100", ("local", "count"): 16}),
                                (skus, {("cpu", "threads"): 32, ("memory", "size"): 3.5 * 2**30, ("fabric", "count"): 1, ("local", "count"): 4})]:
        (work / "type.json").write_text(json.dumps(description))
        assert wanted.items() <= sold(assay_json("expect", "--instance-type", work / "type.json")).items()


@pytest.mark.parametrize("text, flags, message", [
    ("name: n1-standard-1\n", [], "--format=json"), ("[1, {}]", [], "describes no instance type"), ('{"name": "a", "guestCpus": 2}', [], "lacks its vCPUs or its memory"),
    ('{"name": "a", "guestCpus": "many"}', [], "guestCpus is not a valid number"), (json.dumps(AWS), ["--name", "x1.larg"], "Did you mean 'x1.large'?"),
    (json.dumps([{"name": f"t{n}", "guestCpus": 1, "memoryMb": 1} for n in range(33)]), [], "Choose one with --name")], ids=range(6))
def test_a_file_that_is_no_description_is_refused(work, text, flags, message):
    (work / "type.json").write_text(text)
    done = assay("expect", "--instance-type", work / "type.json", "--out", work / "order.toml", *flags)
    assert done.returncode == 2 and "type.json" in done.stderr and message in " ".join(done.stderr.split()) and not (work / "order.toml").exists()
