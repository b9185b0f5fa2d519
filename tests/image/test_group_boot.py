"""Two guests of the image bring their rails up, meet, and measure the links between them."""

import base64
from pathlib import Path
from types import SimpleNamespace

import pytest
from guests import Switch, checks_in, credential_options, kernel_options, virtio_ring
from helpers import figures, load_report, needs_root, sh

pytestmark = [pytest.mark.full, needs_root]

SCRIPT = "/bin/bash ${CREDENTIALS_DIRECTORY}/assay.member"
CREDENTIALS = {
    "assay.member": (Path(__file__).parent / "member.sh").read_text(),
    "assay.profile": 'nic-rings = 128\nsocket-buffers = "16MiB"\n',
    "systemd.unit-dropin.assay.service": f"[Service]\nExecStartPre={SCRIPT} before\nExecStartPost={SCRIPT} after\n",
}
HOSTS = ["10.213.1.1", "10.213.1.2"]
LINK = ">".join(HOSTS)


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    work = tmp_path_factory.mktemp("group")
    with Switch(work, ["br0", "br1", "br2"]) as switch:
        guests = []
        for number in (1, 2):
            # The hosts' own network is a VLAN on a bond. Soft-RoCE has the second rail, and DPDK the last NIC.
            parameters = (f"assay.rail=enp0s3+enp0s4,10.213.1.{number}/24,vlan=7,bond=active-backup "
                          f"assay.rail=52:54:00:00:0{number}:05,10.213.2.{number}/24,mtu=9000 assay.hosts={','.join(HOSTS)} "
                          "assay.group-secret=open-sesame-open-sesame assay.dpdk=enp0s6 assay.plan=quick assay.finish=wait "
                          "assay.tune=assay.profile assay.only=rdma,dpdk,mpi.allreduce,tcp.latency")
            # Only the first has an IOMMU, so that both of DPDK's drivers are used.
            iommu = ["-device", "intel-iommu,intremap=on"] if number == 1 else []
            guarded = ",disable-legacy=on,iommu_platform=on" if iommu else ""
            nics = [word for slot, bridge in {3: "br0", 4: "br0", 5: "br1", 6: "br2"}.items()
                    for word in switch.nic(bridge, f"52:54:00:00:0{number}:0{slot}", f",addr={slot},romfile={guarded if slot == 6 else ''}")]
            guests.append(switch.boot(f"guest{number}", *kernel_options(parameters + " intel_iommu=on"), *iommu, *nics, "-smp", "2",
                                      *credential_options(work / "credentials", CREDENTIALS)))
        for guest in guests:
            guest.wait()
    screens = [switch.log(f"guest{number}") for number in (1, 2)]
    checks = [checks_in(screen) for screen in screens]
    (work / "reports.tgz").write_bytes(base64.b64decode(checks[0]["report"]))
    sh("tar", "-xf", "reports.tgz", cwd=work)
    (folder,) = work.glob("reports/assay-*")
    return SimpleNamespace(screens=screens, checks=checks, report=load_report(folder),
                           nodes=[load_report(folder / "nodes" / host) for host in HOSTS])


@pytest.mark.parametrize("phase", ["delivered", "tuned"])
def test_verbs_mpi_dpdk_and_both_rails_are_measured_between_them(group, phase):
    def subjects(probe):
        found = figures(group.report, probe, phase=phase)
        assert [m["reason"] for m in found if m["outcome"] != "measured"] == []
        return {m["subject"] for m in found}

    assert subjects("rdma.verbs") == {f"{LINK}/rxe0:1"}
    assert subjects("dpdk.packets") == {f"{LINK}/0000:00:06.0"}
    assert subjects("mpi.allreduce") == {"node"}
    assert subjects("tcp.latency") == {f"{LINK}/10.213.1.0/24", f"{LINK}/10.213.2.0/24"}
    assert {m["details"]["mtu"] for m in figures(group.report, "tcp.latency", phase=phase)} == {1500, 9000}


def test_the_only_fault_is_that_mpi_took_tcp_past_the_rdma_ports(group):
    for report in [group.report, *group.nodes]:
        assert {f["rule"] for f in report["verdict"]["findings"] if f["severity"] != "warning"} - {"host"} == {"tcp-fallback"}


def test_the_rail_that_carries_the_run_is_not_reset_and_the_other_is_tuned(group):
    ring = virtio_ring()
    for node in group.nodes:
        rings = {change["target"]: change for change in node["tuning"] if change["knob"] == "nic-rings"}
        assert [rings["nic:enp0s5/rx-ring"][value] for value in ("before", "after", "restored")] == [ring, "128", ring]
        assert rings["nic:enp0s3/rx-ring"]["outcome"] == "unsupported"
        assert "carries open connections" in rings["nic:enp0s3/rx-ring"]["reason"]
        (packets,) = [c for c in node["counters"] if (c["name"], c["subject"]) == ("nic.rx-packets", "enp0s5")]
        assert packets["after"] > packets["before"] + 100


def test_the_lent_nic_gets_its_driver_back_and_ssh_is_gone(group):
    for node, checks, driver in zip(group.nodes, group.checks, ["vfio-pci", "uio_pci_generic"]):
        loans = [(c["before"], c["after"], c["restored"]) for c in node["tuning"] if c["knob"] == "dpdk-nic"]
        assert loans == [("virtio-pci", driver, "virtio-pci")] * 2
        assert checks["lent nic"] == "virtio-pci" and checks["left over"] == "[]"
        assert "sesame" not in str(node)
    assert "The leader has this node's report" in group.screens[1]
