"""Arm servers and their GPUs: captured trees, made-up trees, and the stand-in NVML. No Arm program runs here."""

import json
import os

import pytest
from cluster import Cluster
from fleets import Signer
from gpus import Gpus, faults, needs_nvml, uuid
from helpers import (BUILD, SHARED, assay, assay_json, figures, findings, load_report, needs_root, needs_shared, needs_two_cpus, private_mounts, run,
                     unpack, write_script)

GIB = 2**30
CORES = 4
GB200 = "0x2941"
SOC_OF_GRACE = {"sys/bus/soc/devices/soc0/soc_id": "jep106:036b:0241"}
QEMUS_TREE = {"sys/firmware/devicetree/base/compatible": "linux,dummy-virt\0"}


def dmi(vendor, product, **more):
    return {f"sys/class/dmi/id/{name}": value for name, value in {"sys_vendor": vendor, "product_name": product, **more}.items()}


def pci(address, vendor, device, kind):
    return {f"sys/bus/pci/devices/{address}/{name}": value for name, value in {"vendor": vendor, "device": device, "class": kind}.items()}


def numa_node(number, gibibytes, has_cpus=False):
    folder = f"sys/devices/system/node/node{number}"
    return {f"{folder}/cpulist": f"0-{CORES - 1}" if has_cpus else "", f"{folder}/cpumap": f"{2**CORES - 1 if has_cpus else 0:x}",
            f"{folder}/meminfo": f"Node {number} MemTotal: {gibibytes * 2**20} kB"}


def cpuinfo(implementer, part, timer="2000.00"):
    return "".join(f"processor\t: {cpu}\nBogoMIPS\t: {timer}\nFeatures\t: fp asimd cpuid sve\nCPU implementer\t: {implementer}\nCPU architecture: 8\n"
                   f"CPU variant\t: 0x0\nCPU part\t: {part}\nCPU revision\t: 1\n\n" for cpu in range(CORES))


def arm_tree(work, cpu, more):
    """One socket with 120 GiB. `cpu` holds the arguments of `cpuinfo`."""
    files = {"proc/cpuinfo": cpuinfo(*cpu.split()), "sys/devices/system/cpu/online": f"0-{CORES - 1}", "sys/block/loop0/size": 0,
             **numa_node(0, 120, has_cpus=True)}
    for core in range(CORES):
        topology = {"core_id": core, "core_cpus": f"{1 << core:x}", "physical_package_id": 0, "package_cpus": f"{2**CORES - 1:x}"}
        files |= {f"sys/devices/system/cpu/cpu{core}/topology/{name}": value for name, value in topology.items()}
    for name, content in {**files, **more}.items():
        (work / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "tree" / name).write_text(f"{content}\n")
    return work / "tree"


def result(probe, metric, value, unit):
    return {"probe": probe, "metric": metric, "unit": unit, "headline": True, "value": value, "samples": [value] * 6}


def judged(work, machine, results, cores=64, **fields):
    """The verdict on a run of that machine which gave those results twice."""
    folder, probes = work / f"judged{len(list(work.glob('judged*')))}", sorted({m["probe"] for m in results})
    Signer().write(folder, {"schema": "assay.report/1", "run": {"id": "r", "plan": "quick", "only": probes, "required": probes, "cores_used": cores, "watched": True},
                            **machine, "measurements": results, "retests": results, **fields})
    done = assay("judge", folder, "--json")
    assert done.returncode in (0, 1, 3), done.stderr
    return json.loads(done.stdout)


def arithmetic(flops):
    return [result("cpu.flops", "fp64", flops, "FLOP/s"), result("cpu.flops", "clock", 3e9, "Hz")]


AZURE = dmi("Microsoft Corporation", "Virtual Machine", chassis_asset_tag="7783-7084-3265-9085-8269-3286-77")
GCP = dmi("Google", "Google Compute Engine")


@pytest.mark.parametrize("cpu, files, model, kind, per_cycle", [
    ("0x41 0xd0c", dmi("Amazon EC2", "m6g.metal"), "AWS Graviton2", "bare-metal", 8),
    ("0x41 0xd40", dmi("Amazon EC2", "c7g.16xlarge"), "AWS Graviton3", "vm", 8),
    ("0x41 0xd4f", dmi("Amazon EC2", "c8g.metal-24xl"), "AWS Graviton4", "bare-metal", 16),
    ("0x41 0xd4f", GCP, "Google Axion", "vm", 8),
    ("0x41 0xd49", AZURE, "Azure Cobalt 100", "vm", 8),
    ("0x6d 0xd49", AZURE, "Azure Cobalt 100", "vm", 8),
    ("0x41 0xd0c", AZURE, "Ampere Altra", "vm", 8),
    ("0x41 0xd0c", dmi("GIGABYTE", "R272-P30"), "Ampere Altra", "bare-metal", 8),
    ("0xc0 0xac3", dmi("Supermicro", "ARS-211M"), "AmpereOne", "bare-metal", 8),
    ("0x41 0xd4f", dmi("Supermicro", "ARS-111GL") | SOC_OF_GRACE, "NVIDIA Grace", "bare-metal", 16),
    ("0x41 0xd4f", GCP | pci("0008:01:00.0", "0x10de", GB200, "0x030200"), "NVIDIA Grace", "vm", 8),
])
def test_a_cpu_is_named_by_its_core_and_its_machine_and_has_a_pass_mark(work, cpu, files, model, kind, per_cycle):
    machine = assay_json("inventory", "--root", arm_tree(work, cpu, files))
    found = machine["inventory"]["cpu"]
    assert (found["model"], found["architecture"], found["cores"], machine["node"]["platform"]["kind"]) == (model, "aarch64", CORES, kind)
    assert found["signature"] == "-".join(["Arm", *cpu.split(), "1"]) and "sve" in found["features"]
    (mark,) = [e for e in judged(work, machine, arithmetic(1e12))["expectations"] if e["metric"] == "fp64"]
    assert mark["expected"] == pytest.approx(64 * per_cycle * (3e9 if kind == "bare-metal" else 1.7e9)) and mark["coarse"] == (kind == "vm")


def test_a_known_cpu_at_half_speed_is_rejected_and_an_unknown_one_gets_no_mark(work):
    grace = assay_json("inventory", "--root", arm_tree(work / "grace", "0x41 0xd4f", SOC_OF_GRACE))
    assert faults(judged(work, grace, arithmetic(2.9e12))) == set()
    assert faults(judged(work, grace, arithmetic(1.45e12))) == {("reject", "slow-cpu", "node")}
    other = assay_json("inventory", "--root", arm_tree(work / "other", "0x48 0xd01", {}))
    assert other["inventory"]["cpu"]["model"] == "Arm CPU 0xd01 of implementer 0x48"
    assert {e["pass_mark"] for e in judged(work, other, arithmetic(1e9))["expectations"]} == {None}


@pytest.mark.parametrize("cpu, files, kind", [
    ("0x00 0x051", dmi("QEMU", "QEMU Virtual Machine"), "emulated"),
    ("0x00 0x051", dmi("Amazon EC2", "c7g.large"), "emulated"),
    ("0x41 0xd0c 125.00", dmi("QEMU", "QEMU Virtual Machine"), "emulated"),
    ("0x41 0xd0c 125.00", QEMUS_TREE, "emulated"),
    ("0x41 0xd0c 50.00", dmi("QEMU", "KVM Virtual Machine"), "vm"),
    ("0x41 0xd0c 50.00", dmi("QEMU", "QEMU Virtual Machine"), "vm"),
    ("0x41 0xd0c 50.00", QEMUS_TREE, "vm"),
    ("0x41 0xd0c 50.00", dmi("OpenStack Foundation", "OpenStack Nova"), "vm"),
    ("0x41 0xd0c 50.00", dmi("Some Cloud", "Its Server") | pci("0000:00:00.0", "0x1b36", "0x0008", "0x060000"), "vm"),
    ("0x41 0xd0c 125.00", dmi("Some Maker", "Its Server") | pci("0000:01:00.0", "0x1af4", "0x1041", "0x020000"), "bare-metal"),
])
def test_an_emulated_guest_is_told_from_a_real_one(work, cpu, files, kind):
    assert assay_json("inventory", "--root", arm_tree(work, cpu, files))["node"]["platform"]["kind"] == kind


@needs_root
@pytest.mark.measures
def test_an_emulated_guests_results_are_marked(work):
    (work / "cpuinfo").write_text(cpuinfo("0x00", "0x051"))
    report = run(work, "--only", "system.syscall", seconds=0.1, under=private_mounts(f"mount --bind {work}/cpuinfo /proc/cpuinfo"))
    assert findings(report, "emulated") and {"emulated" in m["marks"] for m in report["measurements"]} == {True}


def soldered(*gibibytes):
    return {"memory_modules": [{"slot": f"LP5x_{number}", "type": "LPDDR5", "bytes": size * GIB, "megatransfers": 6400} for number, size in enumerate(gibibytes)]}


def test_graces_memory_is_checked_against_its_rate_and_not_as_one_channel(work):
    grace = assay_json("inventory", "--root", arm_tree(work, "0x41 0xd4f", SOC_OF_GRACE))

    def at(rate, health):
        return faults(judged(work, grace, [result("memory.bandwidth", "triad", rate, "B/s")], health=health))

    assert at(307e9, soldered(120)) == set()  # NVIDIA's own pass mark for its slowest model.
    assert at(200e9, soldered(120)) == {("reject", "slow-memory", "node")}
    assert at(307e9, soldered(240)) == {("incomplete", "memory-hidden", "node")}


def test_lpddr_in_a_dmidecode_listing_is_not_uneven(work):
    text = "Handle 0x0100, DMI type 1, 27 bytes\nSystem Information\n\tManufacturer: Some Maker\n\n"
    text += 2 * "Handle 0x0400, DMI type 4, 48 bytes\n\tManufacturer: NVIDIA\n\tVersion: Grace A02\n\tStatus: Populated, Enabled\n\n"
    found = {}
    for kind in ("LPDDR5", "DDR5"):
        (work / "dmi.txt").write_text(text + "".join(
            f"Handle 0x1100, DMI type 17, 92 bytes\n\tSize: {size} GB\n\tLocator: CPU{socket}_DIMM_0\n\tType: {kind}\n\tType Detail: None\n\n"
            for socket, size in enumerate((240, 239))))
        assert assay("import", work / "dmi.txt", "--out", work / kind).returncode == 0
        report = load_report(work / kind)
        found[report["health"]["memory_modules"][0]["type"]] = bool(findings(report, "memory-uneven"))
    assert found == {"LPDDR5": False, "DDR5": True}


@pytest.mark.measures
def test_with_pages_of_64_kib_the_latencies_say_so(work):
    report = run(work, "--only", "memory.latency-curve", env={"LD_PRELOAD": BUILD / "tests/liblarge_pages.so"})
    assert report["inventory"]["kernel"]["page_bytes"] == 65536
    assert {m["params"]["pages"] for m in figures(report, "memory.latency-curve", outcome="measured")} - {"huge"} == {"64k"}


def memory_nodes(root):
    """Those of the host, those of the GPUs, and those that a plan would measure."""
    inventory = assay_json("inventory", "--root", root)["inventory"]
    assert inventory["memory_bytes"] == sum(node["memory_bytes"] for node in inventory["numa_nodes"])
    return ([node["id"] for node in inventory["numa_nodes"]], {node["id"]: node["memory_bytes"] // GIB for node in inventory["gpu_numa_nodes"]},
            assay_json("plan", "--root", root)["resources"]["memory_nodes"])


def test_a_gpus_memory_is_not_the_hosts_but_other_memory_without_cpus_is(work):
    nodes = numa_node(1, 95) | numa_node(2, 0)
    grace = arm_tree(work / "grace", "0x41 0xd4f", SOC_OF_GRACE | nodes)
    assert memory_nodes(grace) == ([0], {1: 95, 2: 0}, [0])
    assert "none: a GPU's" in assay("inventory", "--root", grace).stdout
    assert memory_nodes(arm_tree(work / "cxl", "0xc0 0xac3", numa_node(1, 95))) == ([0, 1], {}, [0, 1])


@needs_shared
def test_a_real_machine_with_gpu_memory_as_numa_nodes_and_pages_of_64_kib(work):
    root = unpack(SHARED / "topology/sysfs/nvidiagpunumanodes.tar.bz2", work)  # A POWER9, whose driver names the nodes as Grace's does.
    assert memory_nodes(root) == ([0, 8], {number: 15 for number in range(250, 256)}, [0, 8])
    assert assay_json("inventory", "--root", root)["inventory"]["kernel"]["page_bytes"] == 65536


@needs_shared
def test_a_real_arm_machine_is_bare_metal_and_not_taken_for_grace(work):
    machine = assay_json("inventory", "--root", unpack(SHARED / "topology/sysfs/nvidia-dgx-gb10.tar.bz2", work))
    inventory, cpu = machine["inventory"], machine["inventory"]["cpu"]
    assert (machine["node"]["platform"]["kind"], cpu["architecture"], cpu["cores"], inventory["kernel"]["page_bytes"]) == ("bare-metal", "aarch64", 20, 4096)
    assert "sve2" in cpu["features"] and "Grace" not in cpu["model"] and (inventory["memory_bytes"] // GIB, inventory["gpu_numa_nodes"]) == (119, [])


@needs_nvml
@pytest.mark.measures
def test_a_c2c_link_that_is_down_rejects_its_gpu_and_its_unused_pcie_link_does_not(work):
    planted = [{"width": 1}, {"c2c_up3": 0}, {"loaded/c2c_up9": 0}, {"c2c_up0": 0, "model": "NVIDIA Another"}]
    report = Gpus(work, 4, {number: {"c2c_links": 10, **facts} for number, facts in enumerate(planted)}).run("--only", "gpu.launch", seconds=0.1)
    assert report["inventory"]["gpus"][0]["health"]["c2c_links"] == [{"link": link, "up": True, "bytes_per_second": 44712e6} for link in range(10)]
    # The last has no identical GPU to show that all its links are wired.
    assert [(f["severity"], f["subject"]) for f in findings(report, "c2c-down")] == [("reject", uuid(1)), ("reject", uuid(2)), ("warning", uuid(3))]
    assert uuid(0) not in {subject for _, _, subject in faults(report)}


def in_a_rack(work, count=1):
    return Gpus(work, count, {number: {"device_id": GB200, "cluster": 1, "clique": 2} for number in range(count)})


def imex_host(work, processes, has_channel):
    """A command prefix with a /dev of its own, under which only processes of those names run beside the command."""
    (work / "dev").mkdir(exist_ok=True)
    script = "".join(f'(printf {name} >/proc/self/comm; sleep 600; exit) & until [ "$(</proc/$!/comm)" = {name} ]; do :; done\n' for name in processes)
    script += f"mount --rbind /dev {work}/dev; mount -t tmpfs none /dev; ln -s {work}/dev/* /dev; rm -f /dev/nvidia-caps-imex-channels\n"
    script += "mkdir /dev/nvidia-caps-imex-channels; touch /dev/nvidia-caps-imex-channels/channel0" if has_channel else ""
    return ["unshare", "--pid", "--fork", "--mount-proc", *private_mounts(script)]


def imex_tool(work, script):
    write_script(work / "tools/nvidia-imex-ctl", script)
    return {"PATH": f"{work}/tools:{os.environ['PATH']}"}


@needs_nvml
@needs_root
def test_imex_is_asked_for_its_state_or_looked_for_where_nvlink_leaves_the_node(work):
    gpus = in_a_rack(work)

    def imex(tool, processes=(), has_channel=True):
        env = gpus.env | imex_tool(work, tool)
        return assay_json("inventory", program=gpus.program, env=env, under=imex_host(work, processes, has_channel))["inventory"]["imex"]

    assert imex("echo READY") == {"service": "ready", "has_channel": True}
    assert imex("echo NOT READY", has_channel=False) == {"service": "not-ready", "has_channel": False}
    assert [imex("exit 1", seen)["service"] for seen in (["kthreadd", "nvidia-imex"], ["kthreadd"], [])] == ["running", "not-seen", "unknown"]
    gpus.put(0, {"cluster": 0})
    assert imex("echo READY") is None


@needs_nvml
@needs_root
@pytest.mark.measures
@pytest.mark.parametrize("has_channel", [True, False])
def test_a_host_without_an_imex_channel_is_only_warned_of(work, has_channel):
    report = in_a_rack(work).run("--only", "gpu.launch", seconds=0.1, env=imex_tool(work, "echo READY"), under=imex_host(work, [], has_channel))
    assert [(f["severity"], "no channel" in f["message"]) for f in findings(report, "imex-not-ready")] == ([] if has_channel else [("warning", True)])


@needs_nvml
@needs_root
@needs_two_cpus
@pytest.mark.full("cluster")
def test_a_group_skips_nvlink_between_hosts_without_imex_and_still_tests_the_network(work):
    gpus = in_a_rack(work)
    gpus.env |= imex_tool(work, "echo NOT READY")
    with Cluster(work, 2) as cluster:
        for host in cluster.hosts:
            with open(work / f"{host}.env", "a") as file:
                file.write("".join(f"{name}={value}\n" for name, value in gpus.env.items()))
        report = gpus.run("--hosts", "n1,n2", "--remote-shell", cluster.shell, "--only", "nccl.allreduce", under=cluster.on("n1"))
    assert report["verdict"]["result"] == "incomplete"
    assert "on n1, the nvidia-imex service is not ready" in findings(report, "not-measured")[0]["message"]
    assert [m["params"]["path"] for m in figures(report, "nccl.allreduce", "bus-bandwidth", outcome="measured")] == ["network"]
