"""assay import on what providers send: kernel logs, nvidia-smi, dmidecode and lspci."""

import ast
import csv
import functools
import json
import shutil
from collections import Counter, defaultdict
from xml.etree import ElementTree

import pytest
from buying import refusal
from gpus import Gpus, address, facts_of_dump, needs_nvml, uuid
from helpers import SHARED, assay, findings, load_report, needs_shared, sh

MACHINES = SHARED / "machines"
XID = "NVRM: Xid (PCI:0000:5d:00): 79, pid=1, GPU has fallen off the bus."
OFF_THE_BUS = ["NVRM: The NVIDIA GPU 0000:5d:00.0", "NVRM: (PCI ID: 10de:2330) installed in this system has",
               "NVRM: fallen off the bus and is not responding to commands."]
SMI = """<?xml version="1.0" ?>
<nvidia_smi_log><gpu id="00000000:5D:00.0"><product_name>NVIDIA H100 80GB HBM3</product_name><uuid>GPU-1</uuid>
<remapped_rows><remapped_row_failure>Yes</remapped_row_failure></remapped_rows></gpu>
</nvidia_smi_log>
"""
LSPCI = """00:01.0 PCI bridge [0604]: Intel Corporation Device [8086:352a]
\tControl: I/O+ Mem+
\tBus: primary=00, secondary=01, subordinate=01, sec-latency=0
\t\tLnkCap:	Port #1, Speed 32GT/s, Width x4
01:00.0 Non-Volatile memory controller [0108]: Some Maker Drive [144d:a826]
\t\tLnkCap:	Port #0, Speed 32GT/s, Width x4
\t\tLnkSta:	Speed 32GT/s, Width x1 (downgraded)
\t\tUESta:	DLP- CmpltTO+ UnsupReq+
"""


def dmi(*modules):
    text = "Handle 0x0100, DMI type 1, 27 bytes\nSystem Information\n\tManufacturer: Some Maker\n\n"
    text += 2 * ("Handle 0x0400, DMI type 4, 48 bytes\n\tManufacturer: Intel\n\tSignature: Type 0, Family 6, Model 143, Stepping 8\n"
                 "\tVersion: Intel(R) Xeon(R) Gold 6430\n\tStatus: Populated, Enabled\n\n")
    return text + "".join(f"Handle 0x1100, DMI type 17, 92 bytes\n\tSize: {size} GB\n\tLocator: CPU{socket}_DIMM_{n}\n\tType: DDR5\n\tType Detail: Synchronous\n\n"
                          for n, (socket, size) in enumerate(modules))


def imported(work, *files):
    out = work / f"r{len(list(work.glob('r*')))}"
    done = assay("import", *files, "--out", out)
    assert done.returncode == 0, done.stderr
    return load_report(out)


def of_texts(work, *texts):
    for number, text in enumerate(texts):
        (work / f"{number}.txt").write_text(text)
    return imported(work, *(work / f"{number}.txt" for number in range(len(texts))))


def faults(report):
    return {(f["severity"], f["rule"], f["subject"]) for f in report["verdict"]["findings"] if f["severity"] != "warning" and f["rule"] != "nothing-measured"}


@functools.cache
def facts():
    found = defaultdict(dict)
    with open(SHARED / "FACTS.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["file"].startswith("machines/"):
                found[row["file"].rpartition("/")[2]][row["fact"]] = row["value"]
    return found


@pytest.mark.parametrize("prefix", ["[  912.000123] ", "<3>[  912.000123] ", "[Sun Feb 23 16:24:18 2025] ", "Feb 23 16:24:18 n1 kernel: ",
                                    "kern  :err   : 2025-01-21T04:41:44,283302+00:00 ", "3,2100,912000000,-;", ""])
def test_a_log_is_read_in_every_form_with_its_messages_of_several_lines(work, prefix):
    report = of_texts(work, "".join(f"{prefix}{line}\r\n" for line in [XID, *OFF_THE_BUS]))
    assert faults(report) == {("incomplete", "xid-hardware", "0000:5d:00.0"), ("incomplete", "gpu-lost", "0000:5d:00.0")}


def test_files_of_one_machine_join_and_fall_under_the_same_rules(work):
    report = of_texts(work, XID, SMI, LSPCI.replace("Speed ", "Speed\u00a0"), dmi(*[(socket, 64) for socket in (1, 2) for _ in range(8)]))
    assert faults(report) == {("reject", "gpu-row-remap", "GPU-1"), ("incomplete", "xid-hardware", "GPU-1"),
                              ("incomplete", "pcie-narrow", "0000:01:00.0"), ("incomplete", "pcie-error", "0000:01:00.0")}


@pytest.mark.parametrize("modules, found", [
    ([(1, 64), (2, 64)] * 8, set()),
    ([(1, 64), (2, 64), (1, 32), (2, 32)] * 8, set()),
    ([(1, 64), (2, 64)] * 4, {("incomplete", "memory-channels", "node")}),
    ([(1, 64)] * 8, {("reject", "memory-uneven", "node")}),
    ([(1, 64), (2, 64)] * 7 + [(1, 32), (2, 32)], {("reject", "memory-uneven", "node")})])
def test_evidence_alone_is_at_best_incomplete(work, modules, found):
    report = of_texts(work, dmi(*modules))
    assert faults(report) == found and findings(report, "nothing-measured")


@pytest.mark.parametrize("texts, words", [([SMI[:200]], "0.txt:3: the XML is cut short"), ([dmi((1, 64))[:-40]], "is cut short"),
                                          ([dmi((1, 64)), dmi((1, 32))], "Import each machine's files separately"),
                                          ([LSPCI + "\tCapabilities: <access denied>\n"], "sudo lspci")])
def test_what_cannot_be_trusted_is_refused(work, texts, words):
    for number, text in enumerate(texts):
        (work / f"{number}.txt").write_text(text)
    assert words in refusal("import", *sorted(work.glob("*.txt")), "--out", work / "r")


def check_gpus_against_facts(gpus, file):
    due, health = facts()[file.name], [gpu["health"] for gpu in gpus]

    def total(field):
        return "N/A" if health[0][field] is None else str(sum(one[field] for one in health))

    assert (len(gpus), gpus[0]["model"], gpus[0]["driver_version"]) == (int(due["gpus"]), due["model"], due["driver"])
    assert {f"{gpu['memory_bytes'] >> 20} MiB" for gpu in gpus} == {due["memory_total"]}
    for fact, field in {"ecc_volatile_correctable": "corrected", "ecc_volatile_uncorrectable": "uncorrected",
                        "ecc_aggregate_correctable": "lifetime_corrected", "ecc_aggregate_uncorrectable": "lifetime_uncorrected",
                        "remapped_rows_uncorrectable": "remapped_uncorrected", "retired_pages": "retired_pages"}.items():
        assert total(field) == due[fact], (file.name, fact)
    if due["remapped_rows_correctable"] != "N/A":
        assert int(total("remapped_rows")) == int(due["remapped_rows_correctable"]) + int(due["remapped_rows_uncorrectable"])
    assert {(one["ecc"], bool(one["remap_pending"]), bool(one["remap_failed"])) for one in health} == {
        (due["ecc_mode"] == "Enabled", due["remap_pending"] == "Yes", due["remap_failure"] == "Yes")}
    assert "{width}x/{max_width}x".format(**gpus[0]["pcie"]).replace("Nonex", "N/A") == due["pcie_width_current/max"]
    assert {{"ready": "Completed / Success", None: "N/A / N/A"}[one["fabric"]] + f" / clique {one['clique']}".replace("None", "N/A")
            for one in health} == {due["fabric"]}
    assert {one["cluster"] is not None for one in health} == {"GB200" in due["model"]}


@needs_shared
def test_real_nvidia_smi_listings(work):
    doubted = {}
    for file in sorted((MACHINES / "nvidia-smi").iterdir()):
        report = imported(work, file)
        check_gpus_against_facts(report["inventory"]["gpus"], file)
        doubted |= {(file.name, rule): severity for severity, rule, _ in faults(report)}
    assert doubted == {("16xa100-gcp.xml", "gpu-memory-history"): "incomplete"}


@needs_shared
@needs_nvml
def test_the_nvml_worker_reads_the_same_from_a_stand_in_filled_with_those_listings(work):
    gpus = Gpus(work, 0, simulated=False)
    for file in sorted((MACHINES / "nvidia-smi").iterdir()):
        shutil.rmtree(gpus.folder, ignore_errors=True)
        log = ElementTree.parse(file).getroot()
        for number, node in enumerate(log.findall("gpu")):
            gpus.put(number, {"uuid": uuid(number), "address": address(number), "driver": log.findtext("driver_version"), **facts_of_dump(node)})
        read = json.loads(assay("inventory", "--json", program=gpus.program, env=gpus.env).stdout)["inventory"]["gpus"]
        check_gpus_against_facts(read, file)
        flags = ("recovery_action", "unrepairable_memory", "sram_threshold_exceeded", "fabric_faults")
        ours, theirs = ([[gpu["health"][flag] for flag in flags] for gpu in side] for side in (read, imported(work, file)["inventory"]["gpus"]))
        assert ours == theirs, file.name


def test_a_listing_shows_a_degraded_fabric_and_memory_beyond_repair(work):
    more = """<ecc_errors><unrepairable_memory>Yes</unrepairable_memory></ecc_errors><gpu_recovery_action>Drain and Reset</gpu_recovery_action>
        <fabric><state>Completed</state><status>Success</status><health><bandwidth>Degraded</bandwidth></health></fabric></gpu>"""
    (work / "smi.xml").write_text(SMI.replace("</gpu>", more))
    assert {rule for _, rule, _ in faults(imported(work, work / "smi.xml"))} == {"gpu-row-remap", "gpu-unrepairable", "gpu-recovery", "gpu-fabric-degraded"}


@needs_shared
def test_real_dmidecode_listings(work):
    sh("tar", "-xf", MACHINES / "dmidecode.tar.gz", "-C", work)
    outcomes = Counter()
    for file in sorted((work / "dmidecode").iterdir()):
        report, due = imported(work, file), facts()[file.name]
        modules, cpu = report["health"]["memory_modules"], report["inventory"]["cpu"]
        assert (cpu["packages"], len(modules), report["inventory"]["memory_bytes"]) == tuple(int(due[n]) for n in ("sockets", "populated_modules", "total_bytes"))
        assert cpu["model"].split() == due["cpu_model"].split() and {m["type"] for m in modules} == {due["memory_type"]}
        assert "{vendor} {product}".format(**report["node"]["platform"]) == due["system"]
        assert ", ".join(f"{n} x {size >> 30} GiB" for size, n in sorted(Counter(m["bytes"] for m in modules).items())) == due["module_sizes"]
        for field, fact in {"megatransfers": "configured_mts", "rated_megatransfers": "rated_mts"}.items():
            assert {str(m[field]) for m in modules} == set(due[fact].replace(",", " ").split()), (file.name, fact)
        rules = {rule for _, rule, _ in faults(report)}
        assert (report["verdict"]["result"] == "reject") == ("memory-uneven" in rules) == (due["population"] == "uneven"), file.name
        outcomes[" ".join(sorted(rules))] += 1
    assert outcomes == {"memory-uneven": 6, "memory-channels": 22, "": 22}


@needs_shared
def test_real_kernel_logs_and_lspci_listings(work):
    for file in sorted((MACHINES / "dmesg").iterdir()):
        report = imported(work, file)
        assert faults(report) == set() and report["health"]["events"] == []
        assert report["node"]["platform"]["kind"] == {"virtual": "vm", "bare metal": "bare-metal"}[facts()[file.name]["machine"]]
    report, due = imported(work, MACHINES / "lspci/azure-8xa100-vm.txt"), facts()["azure-8xa100-vm.txt"]
    devices = report["inventory"]["pci"]
    assert sorted(Counter(device["class_id"] for device in devices).values()) == sorted(ast.literal_eval(due["classes"]).values())
    assert [d["address"] for d in devices if d["link_width"] < d["max_link_width"]] == [link.split()[0] for link in due["links_below_capability"].split("; ")]
    assert faults(report) == set() and report["node"]["platform"]["kind"] == "vm"
    server = imported(work, SHARED / "topology/lspci-vvv.txt")
    assert len(server["health"]["hops"]) > 30 and faults(server) == set()
    assert ("incomplete", "sxid-fatal", "0000:05:00.0") in faults(imported(work, SHARED / "klog/xid79-sxid20034.log"))
