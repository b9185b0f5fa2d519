"""Two guests of the image bring their rails up, meet, and measure the links between them on Soft-RoCE."""

import base64
from pathlib import Path
from types import SimpleNamespace

import pytest
from guests import Switch, checks_in, credential_options, kernel_options, virtio_ring
from helpers import figures, load_report, needs_root, sh

pytestmark = [pytest.mark.full("cluster"), needs_root]

SCRIPT = "/bin/bash ${CREDENTIALS_DIRECTORY}/assay.member"
HOSTS = ["10.213.1.1", "10.213.1.2"]
LINK = ">".join(HOSTS)


def boot_group(work, settings, profile):
    credentials = {"assay.member": (Path(__file__).parent / "member.sh").read_text(), "assay.profile": profile,
                   "systemd.unit-dropin.assay.service": f"[Service]\nExecStartPre={SCRIPT} before\nExecStartPost={SCRIPT} after\n"}
    with Switch(work, ["br0", "br1", "br2"]) as switch:
        guests = []
        for number in (1, 2):
            # The hosts' own network is a VLAN on a bond. Soft-RoCE has the second rail, and DPDK the last NIC.
            parameters = (f"assay.rail=enp0s3+enp0s4,10.213.1.{number}/24,vlan=7,bond=active-backup "
                          f"assay.rail=52:54:00:00:0{number}:05,10.213.2.{number}/24,mtu=9000 assay.hosts=10.213.1.[1-2] "
                          f"assay.group-secret=open-sesame-open-sesame assay.plan=quick assay.finish=wait assay.tune=assay.profile {settings}")
            # Only the first has an IOMMU, so that both of DPDK's drivers are used.
            iommu = ["-device", "intel-iommu,intremap=on"] if number == 1 else []
            guarded = ",disable-legacy=on,iommu_platform=on" if iommu else ""
            nics = [word for slot, bridge in {3: "br0", 4: "br0", 5: "br1", 6: "br2"}.items()
                    for word in switch.nic(bridge, f"52:54:00:00:0{number}:0{slot}", f",addr={slot},romfile={guarded if slot == 6 else ''}")]
            guests.append(switch.boot(f"guest{number}", *kernel_options(parameters + " intel_iommu=on"), *iommu, *nics, "-smp", "2",
                                      *credential_options(work / "credentials", credentials)))
        statuses = [guest.wait() for guest in guests]
    screens = [switch.log(f"guest{number}") for number in (1, 2)]
    assert statuses == [0, 0], screens[0][-4000:]
    checks = [checks_in(screen) for screen in screens]
    (work / "reports.tgz").write_bytes(base64.b64decode(checks[0]["report"]))
    sh("tar", "-xf", "reports.tgz", cwd=work)
    (folder,) = work.glob("reports/assay-*")
    return SimpleNamespace(screens=screens, checks=checks, report=load_report(folder),
                           nodes=[load_report(folder / "nodes" / host) for host in HOSTS])


@pytest.fixture(scope="module")
def mpi_group(tmp_path_factory):
    """Nothing but MPI uses the RDMA ports here."""
    return boot_group(tmp_path_factory.mktemp("mpi"), "assay.only=mpi.latency,mpi.bandwidth,mpi.allreduce", "[trials.rings]\nnic-rings = 128\n")


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    settings = ("assay.only=rdma,fabric,dpdk,tcp.latency assay.dpdk=enp0s6 assay.campaign=rounds assay.stages=between "
                "assay.fabric-provider=verbs assay.traffic-class=106 assay.service-level=3")
    return boot_group(tmp_path_factory.mktemp("group"), settings, 'nic-rings = 128\nsocket-buffers = "16MiB"\n')


def assert_accepted(group):
    for report in [group.report, *group.nodes]:
        assert report["verdict"]["result"] == "accept", [f for f in report["verdict"]["findings"] if f["severity"] != "warning"]


def test_a_group_that_measures_mpi_is_accepted(mpi_group):
    assert_accepted(mpi_group)
    for probe in ("mpi.latency", "mpi.bandwidth", "mpi.allreduce"):
        assert {m["details"]["transport"] for m in figures(mpi_group.report, probe)} == {"rdma"}


def test_the_rdma_ports_own_counters_show_mpis_bytes(mpi_group):
    # Each sample of 1 MiB messages moves at least one window of 4. Soft-RoCE counts packets, of 4 KiB at most.
    samples = sum(len(m["samples"]) for m in figures(mpi_group.report, "mpi.bandwidth", params={"bytes": 2**20}))
    least_bytes = samples * 4 * 2**20
    sender, receiver = ([int(count) for count in checks["rdma packets"].split()] for checks in mpi_group.checks)
    assert samples >= 12 and min(sender[0], receiver[1]) * 4096 >= least_bytes
    assert sum(map(int, mpi_group.checks[1]["own network bytes"].split())) < least_bytes / 10


def test_a_nic_trial_is_run_read_back_and_restored_but_not_on_the_link_that_carries_the_run(mpi_group):
    (trial,) = mpi_group.report["trials"]
    assert (trial["name"], trial["pairs"]) == ("rings", 3) and trial["gain"] > 0
    assert mpi_group.report["verdict"]["phase"] == ("tuned" if trial["kept"] else "delivered")
    ring = virtio_ring()
    for node, checks in zip(mpi_group.nodes, mpi_group.checks):
        rings = {change["target"]: change for change in node["tuning"] if change["trial"] == "rings"}
        assert [rings["nic:enp0s5/rx-ring"][value] for value in ("before", "after", "restored")] == [ring, "128", ring]
        assert "carries open connections" in rings["nic:enp0s3/rx-ring"]["reason"]
        assert not any(target.startswith("nic:enp0s6") for target in rings) and checks["left over"] == "[]"


def test_a_group_that_measures_verbs_libfabric_and_dpdk_after_a_campaign_is_accepted(group):
    assert_accepted(group)
    assert group.report["fabric"]["transport"] == "rdma" and group.report["fabric"]["tests"][0]["rates"][0] > 0


@pytest.mark.parametrize("phase", ["delivered", "tuned"])
def test_verbs_libfabric_dpdk_and_both_rails_are_measured_between_them(group, phase):
    def subjects(probe, report=group.report):
        found = figures(report, probe, phase=phase)
        assert [m["reason"] for m in found if m["outcome"] != "measured"] == []
        return {m["subject"] for m in found}

    assert subjects("rdma.verbs") == subjects("fabric.messages") == {f"{LINK}/rxe1:1"}
    assert subjects("rdma.verbs", group.nodes[1]) == {f"{LINK}/rxe2:1"}
    assert subjects("dpdk.packets") == {f"{LINK}/0000:00:06.0"}
    assert subjects("tcp.latency") == {f"{LINK}/10.213.1.0/24", f"{LINK}/10.213.2.0/24"}
    assert {m["details"]["mtu"] for m in figures(group.report, "tcp.latency", phase=phase)} == {1500, 9000}


def test_bandwidth_has_many_queue_pairs_and_relaxed_ordering_and_latency_has_neither(group):
    def shapes(metric):
        return {(m["params"]["bytes"], *(m["details"][name] for name in ("queue_pairs", "ordering", "traffic_class", "service_level")))
                for m in figures(group.report, "rdma.verbs", metric)}

    assert shapes("write-bandwidth") == {(2**power, 16, "relaxed", 106, 3) for power in (12, 16, 20, 23)}
    assert shapes("write-latency") == {(size, 1, "strict", 106, 3) for size in (8, 1024)}


def test_the_rail_that_carries_the_run_is_not_reset_and_the_other_is_tuned(group):
    ring = virtio_ring()
    for node in group.nodes:
        rings = {change["target"]: change for change in node["tuning"] if change["knob"] == "nic-rings"}
        assert [rings["nic:enp0s5/rx-ring"][value] for value in ("before", "after", "restored")] == [ring, "128", ring]
        assert rings["nic:enp0s3/rx-ring"]["outcome"] == "unsupported"
        assert "carries open connections" in rings["nic:enp0s3/rx-ring"]["reason"]
        (packets,) = [c for c in node["counters"] if (c["name"], c["subject"]) == ("nic.rx-packets", "enp0s5")]
        assert packets["after"] > packets["before"] + 100


def test_a_soak_reads_and_checks_data_over_the_rdma_ports(work):
    soak = boot_group(work, "assay.stages=soak assay.duration=3min", "nic-rings = 128\n").report["soak"]
    assert (soak["transport"], soak["finished"]) == ("rdma", True) and soak["all_reduces"] > 0
    assert 0 < soak["rails"][0]["checked_bytes"] < soak["rails"][0]["bytes"]
    assert [event for event in soak["events"] if event["kind"] != "slow"] == []


def test_the_lent_nic_gets_its_driver_back_and_ssh_is_gone(group):
    for node, checks, driver in zip(group.nodes, group.checks, ["vfio-pci", "uio_pci_generic"]):
        loans = [(c["before"], c["after"], c["restored"]) for c in node["tuning"] if c["knob"] == "dpdk-nic"]
        assert loans == [("virtio-pci", driver, "virtio-pci")] * 2
        assert checks["lent nic"] == "virtio-pci" and checks["left over"] == "[]"
        assert "sesame" not in str(node)
    assert "The leader has this node's report" in group.screens[1]
