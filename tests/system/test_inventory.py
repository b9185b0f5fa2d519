"""Captured and synthetic machines, with hwloc's own tools as the reference."""

import pytest
from helpers import SHARED, assay, assay_json, needs_shared, sh, unpack

TOPOLOGY = SHARED / "topology"


def hwloc_counts(source):
    env = {"HWLOC_COMPONENTS": "linux,stop"} if source.is_dir() else {}
    counts = [sh("hwloc-calc", "--input", source, "--number-of", kind, "all", env=env) for kind in ("package", "core", "pu")]
    return [int(count.stdout) for count in counts]


def counts(*source):
    cpu = assay_json("inventory", *source)["inventory"]["cpu"]
    return [cpu["packages"], cpu["cores"], cpu["threads"]]


def captured(name, work):
    return unpack(next((TOPOLOGY / "sysfs").glob(name + "*")), work)


def synthetic(work, description):
    sh("lstopo-no-graphics", "--input", description, work / "made.xml")
    return work / "made.xml"


@needs_shared
@pytest.mark.parametrize("file", sorted(TOPOLOGY.rglob("*.xml")), ids=lambda file: file.name)
def test_xml_counts_match_hwloc(file):
    done = assay("inventory", "--topology", file)
    if file.name.startswith("v3") and done.returncode == 2:
        assert "version 3" in done.stderr
    else:
        assert counts("--topology", file) == hwloc_counts(file)


@needs_shared
@pytest.mark.parametrize("archive", sorted(TOPOLOGY.rglob("*.tar.bz2")), ids=lambda file: file.name)
def test_snapshot_counts_match_hwloc_and_can_be_planned_for(archive, work):
    root = unpack(archive, work)
    assert counts("--root", root) == counts("--root", work) == hwloc_counts(root)
    resources = assay_json("plan", "--root", root)["resources"]
    assert len(resources["cpus"]) == hwloc_counts(root)[2]
    assert {cpu["numa"] for cpu in resources["cpus"]} <= set(resources["memory_nodes"])


@needs_shared
@pytest.mark.parametrize(
    "name, nics, ports, disks",
    [
        ("h100-infiniband", [], 9, []),
        ("node_exporter", ["bond0", "dmz", "eth0", "int"], 3, ["nvme0n1", "sda", "sdi", "sdj", "sdk", "sdl", "sdm", "sdn"]),
        ("procfs", ["eth0"], 4, ["nvme0n0", "sda", "sdb", "sdc", "sdd", "sde"]),
    ],
)
def test_partial_trees_give_their_devices_and_nothing_of_this_machine(work, name, nics, ports, disks):
    inventory = assay_json("inventory", "--root", captured(name, work))["inventory"]
    assert [nic["name"] for nic in inventory["nics"]] == nics
    assert len(inventory["rdma_ports"]) == ports and all(port["state"] for port in inventory["rdma_ports"])
    assert sorted(disk["name"] for disk in inventory["disks"]) == disks
    assert inventory["kernel"]["release"] is None and inventory["cpu"]["model"] is None


@needs_shared
@pytest.mark.parametrize("name, provider, gpus", [("aws-p3dn.24xlarge", "aws", 8), ("azure-gpu", "azure", 8), ("gcp-gpu", "gcp", 8)])
def test_clouds_and_their_gpus_are_recognised(name, provider, gpus):
    machine = assay_json("inventory", "--topology", TOPOLOGY / f"cloud/{name}.xml")
    assert (machine["node"]["platform"]["kind"], machine["node"]["platform"]["provider"]) == ("vm", provider)
    assert len({gpu["address"] for gpu in machine["inventory"]["gpus"]}) == gpus


@needs_shared
def test_a_plan_for_hybrid_cores_keeps_the_kinds_apart(work):
    cpus = assay_json("plan", "--root", captured("20em64t-hybrid", work))["resources"]["cpus"]
    threads = {core: [cpu for cpu in cpus if cpu["core"] == core] for core in {cpu["core"] for cpu in cpus}}
    performance = {group[0]["kind"] for group in threads.values() if len(group) == 2}
    efficiency = {group[0]["kind"] for group in threads.values() if len(group) == 1}
    assert len(threads) == 14 and performance and efficiency and not performance & efficiency


def test_a_plan_places_no_thread_on_a_node_without_cpus(work):
    resources = assay_json("plan", "--topology", synthetic(work, "pack:2 [numa] [numa] core:4 pu:2"))["resources"]
    assert resources["memory_nodes"] == [0, 1, 2, 3]
    assert {(cpu["package"], cpu["numa"]) for cpu in resources["cpus"]} == {(0, 0), (1, 2)}


@pytest.mark.parametrize("plan, limit", [("quick", 60), ("standard", 300)])
def test_a_plan_for_2048_cpus_uses_them_all_within_its_budget(work, plan, limit):
    planned = assay_json("plan", "--plan", plan, "--topology", synthetic(work, "pack:16 numa:2 l3:1 core:32 pu:2"))
    (flops,) = [job for job in planned["jobs"] if job["probe"] == "cpu.flops"]
    assert sorted(flops["cpus"]) == list(range(2048))
    assert len({cpu["core"] for cpu in planned["resources"]["cpus"]}) == 1024
    assert planned["predicted_seconds"] <= limit


def test_xml_saved_on_windows_reads_alike_and_broken_xml_is_named(work):
    file = synthetic(work, "pack:2 core:3 pu:2")
    text = file.read_text()
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert counts("--topology", file) == [2, 6, 12]
    for broken in ("", text[: len(text) // 2], "<html></html>"):
        file.write_text(broken)
        done = assay("inventory", "--topology", file)
        assert done.returncode == 2 and "made.xml" in done.stderr


def test_devices_of_a_made_up_tree(work):
    port = "sys/devices/pci0000:00/0000:00:01.0"
    files = {
        f"{port}/0000:17:00.0/vendor": "0x10de", f"{port}/0000:17:00.0/class": "0x030200",
        f"{port}/0000:17:00.0/numa_node": "1", f"{port}/0000:18:00.2/net/eth1/speed": "100000",
        f"{port}/0000:18:00.2/vendor": "0x15b3", "sys/class/net/bonding_masters": "",
        "sys/class/infiniband/mlx5_0/ports/1/rate": "2.5 Gb/sec (1X SDR)",
        "sys/class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE",
        "sys/block/sda/device/vpd_pg80": "\0\x01\0\x08  ZA1234", "sys/block/sda/size": "4",
        "sys/class/nvme/nvme0/serial": "S4EW  ", "sys/class/nvme/nvme0/nvme0n1/size": "8",
        "sys/class/dmi/id/sys_vendor": "QEMU", "proc/cmdline": "quiet assay.url=https://h/?sig=hunter2",
    }
    links = {
        "sys/bus/pci/devices/0000:17:00.0": f"../../../../{port}/0000:17:00.0",
        "sys/class/net/eth1": f"../../../{port}/0000:18:00.2/net/eth1",
        f"{port}/0000:18:00.2/net/eth1/device": "../..", f"{port}/0000:18:00.2/physfn": "../0000:18:00.0",
    }
    for name, content in {**files, **links}.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).symlink_to(content) if name in links else (work / name).write_text(content + "\n")
    machine = assay_json("inventory", "--root", work)
    inventory = machine["inventory"]

    assert machine["node"]["platform"]["kind"] == "vm"  # Real clouds show QEMU's strings too.
    assert [(gpu["address"], gpu["numa_node"], gpu["driver"]) for gpu in inventory["gpus"]] == [("0000:17:00.0", 1, None)]
    assert inventory["pci"][0]["root_port"] == "0000:00:01.0"
    assert [(n["address"], n["sriov_role"], n["bits_per_second"]) for n in inventory["nics"]] == [("0000:18:00.2", "virtual", 10**11)]
    assert [(p["state"], p["bits_per_second"]) for p in inventory["rdma_ports"]] == [("ACTIVE", 2.5e9)]
    assert [(disk["serial"], disk["bytes"]) for disk in inventory["disks"]] == [("ZA1234", 2048), ("S4EW", 4096)]
    assert inventory["kernel"]["command_line"] == "quiet assay.url=(withheld)"
    assert inventory["cpu"]["threads"] == 0
