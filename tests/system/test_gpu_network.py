"""NCCL between hosts in network namespaces, and through the NICs of one, on simulated GPUs."""

import shutil
import time

import pytest
from cluster import Cluster
from gpus import Gpus, faults, needs_nvml, uuid
from helpers import assay, figures, findings, load_report, needs_root, needs_two_cpus, private_mounts, sh

pytestmark = [needs_nvml, needs_root]
# An active InfiniBand port, which only sysfs knows of.
FABRIC = """for class in net block; do mkdir -p {0}/$class; cp -a /sys/class/$class/. {0}/$class/; done; mount -t tmpfs none /sys/class
cp -a {0}/. /sys/class/; mkdir -p /sys/class/infiniband/mlx5_0/ports/1; echo '4: ACTIVE' >/sys/class/infiniband/mlx5_0/ports/1/state"""


def with_fabric(work):
    return FABRIC.format(f"{work}/class-$$")


@pytest.fixture
def hosts(work):
    """Two hosts, which both see the same two GPUs."""
    gpus = Gpus(work, 2)
    with Cluster(work, 2) as cluster:
        def run(*arguments, lines=""):
            for host in cluster.hosts:
                with open(work / f"{host}.env", "a") as file:
                    file.write("".join(f"{name}={value}\n" for name, value in gpus.env.items()) + lines + "\n")
            return gpus.run("--hosts", ",".join(cluster.hosts), "--remote-shell", cluster.shell, *arguments,
                            under=cluster.on(cluster.hosts[0]) + (private_mounts(lines) if lines else []))
        yield run


@needs_two_cpus
def test_collectives_rails_and_a_step_span_the_hosts(hosts, work):
    report = hosts("--only", "nccl.allreduce,nccl.collectives,nccl.rails,nccl.step", "--price", "18")
    assert report["verdict"]["result"] == "accept", report["verdict"]
    (bus,) = figures(report, "nccl.allreduce", "bus-bandwidth")
    assert bus["value"] == pytest.approx(1.5 * 2**20 / (2e-3 + 2**20 / 1e8))
    assert [bus["details"][key] for key in ("ranks", "hosts", "transport", "fabric")] == [4, 2, "socket", "none"]
    assert [(m["subject"], m["details"]["ranks"]) for m in figures(report, "nccl.rails")] == [("rail:0", 2), ("rail:1", 2)]
    (cost,) = [cost for cost in report["cost"] if cost["metric"] == "per-step"]
    assert cost["value"] == pytest.approx(0.01 * figures(report, "nccl.step", "time")[0]["value"])
    own = load_report(work / "report-0/nodes/n2")
    assert figures(own, "nccl.allreduce", "time", subject="node")[0]["details"]["ranks"] == 2


@needs_two_cpus
def test_a_memory_error_after_the_hosts_own_runs_rejects(hosts, work):
    # Each job's shell runs this. The GPUs of n2 are its own, and have been used only once it has measured itself.
    own = shutil.copytree(work / "gpus", work / "gpus-of-n2")
    report = hosts("--only", "nccl.allreduce",
                   lines=f'if [ "$(hostname)" = n2 ]; then export ASSAY_FAKE_GPUS={own}; [ ! -e {own}/1/used ] || echo 1 >{own}/1/uncorrected; fi')
    assert report["verdict"]["result"] == "reject"
    assert ("reject", "gpu-ecc", uuid(1)) in faults(load_report(work / "report-0/nodes/n2"))


def own_gpus(work, facts):
    """Gives n2 GPUs of its own, with these facts. Returns them, and the line that makes its jobs use them."""
    own = shutil.copytree(work / "gpus", work / "gpus-of-n2")
    for name, value in facts.items():
        (own / name).write_text(f"{value}\n")
    return own, f'[ "$(hostname)" != n2 ] || export ASSAY_FAKE_GPUS={own}\n'


@needs_two_cpus
def test_a_rank_that_fails_on_another_host_gives_its_cause_within_ten_seconds(hosts, work):
    own, line = own_gpus(work, {"1/nccl": "link"})
    report = hosts("--only", "nccl.rails", lines=line)
    assert time.time() - (own / "1/failed").stat().st_mtime < 10
    said = " ".join(f["message"] for f in findings(report, "not-measured"))
    assert "on n2" in said and f"on {uuid(1)}" in said and "Got completion with error 12 on mlx5_3" in said
    assert sh("pgrep", "--full", work / "prefix", check=False).stdout == ""


@needs_two_cpus
def test_an_xid_during_the_tests_between_hosts_is_seen(hosts, work):
    _, line = own_gpus(work, {"1/xid": 79})
    assert f"on n2, {uuid(1)} had Xid 79" in findings(hosts("--only", "nccl.rails", lines=line), "not-measured")[0]["message"]


@needs_two_cpus
@pytest.mark.parametrize("ports, severity", [(2, "reject"), (1, "incomplete")])
def test_a_slow_rail_is_measured_again_and_rejects_the_group_if_each_gpu_has_a_port(hosts, work, ports, severity):
    _, line = own_gpus(work, {"1/fault": "slow"})
    second = "\ncp -a /sys/class/infiniband/mlx5_0 /sys/class/infiniband/mlx5_1" * (ports - 1)
    report = hosts("--only", "nccl.rails", lines=f"{line}export ASSAY_FAKE_NETWORK=IB/0/GDRDMA\n{with_fabric(work)}{second}")
    (finding,) = findings(report, "odd-rail")
    assert (finding["severity"], finding["subject"]) == (severity, "rail:1") and "measured again" in finding["message"]
    assert [member["result"] for member in report["members"]] == ["incomplete"] * 2


@needs_two_cpus
def test_each_host_gives_only_the_gpus_that_were_chosen(hosts, work):
    report = hosts("--only", "nccl.allreduce", "--gpus", "1")
    assert figures(report, "nccl.allreduce", "time")[0]["details"]["ranks"] == 2 and not (work / "gpus/0/used").exists()


@needs_two_cpus
def test_a_clique_runs_over_nvlink_and_all_hosts_over_the_network(work):
    gpus, clique = Gpus(work, 2, {number: {"cluster": 1, "clique": 2} for number in range(2)}), "clique:00000000-0000-0000-0000-000000000001:2"
    shutil.copytree(gpus.folder, work / "other-rack")
    for number in range(2):
        (work / f"other-rack/{number}/clique").write_text("3\n")
    with Cluster(work, 3) as cluster:
        for host, folder in zip(cluster.hosts, [gpus.folder, gpus.folder, work / "other-rack"]):
            with open(work / f"{host}.env", "a") as file:
                file.write(f"LD_LIBRARY_PATH={gpus.env['LD_LIBRARY_PATH']}\nASSAY_FAKE_GPUS={folder}\n")

        def run():
            return gpus.run("--hosts", ",".join(cluster.hosts), "--remote-shell", cluster.shell, "--only", "nccl.allreduce", under=cluster.on(cluster.hosts[0]))

        report = run()
        gpus.put(0, {"nccl": "no-imex"})
        without_imex = run()
    assert report["verdict"]["result"] == "accept", report["verdict"]
    assert [(m["subject"], m["params"]["path"], m["details"]["hosts"], m["details"]["transport"]) for m in figures(report, "nccl.allreduce", "bus-bandwidth")] == [
        ("node", "network", 3, "socket"), (clique, "nvlink", 2, "peer-to-peer")]
    marked = [{e["subject"] for e in load_report(work / f"report-0/nodes/{host}")["expectations"] if e["pass_mark"]} for host in cluster.hosts]
    assert [clique in subjects for subjects in marked] == [True, True, False]
    assert "nvidia-imex" in findings(without_imex, "not-measured")[0]["message"]


def test_gpudirect_is_required_only_beside_a_nic_or_by_the_order(work):
    gpus, under = Gpus(work, 2), private_mounts(with_fabric(work))
    (work / "order.toml").write_text('probes = ["nccl.gpudirect"]\n')
    plans = [assay("plan", "--plan", "quick", *more, program=gpus.program, env=gpus.env, under=under).stdout for more in ([], ["--expect", work / "order.toml"])]
    assert ["nccl.gpudirect" in plan for plan in plans] == [False, True] and "nccl.allreduce" in plans[0]


@needs_two_cpus
def test_sockets_on_an_rdma_fabric_are_incomplete_with_the_cause(hosts, work):
    lines = "export NCCL_IB_DISABLE=1\n" + with_fabric(work)
    report = hosts("--only", "nccl.allreduce", lines=lines)
    assert report["verdict"]["result"] == "incomplete"
    assert "NCCL_IB_DISABLE is 1" in findings(report, "nccl-socket-fallback")[0]["message"]


@pytest.mark.parametrize("network, said", [("IB/0", "did not go directly between GPU and NIC"), ("Socket/0", "memlock|could open no RDMA port")])
def test_gpudirect_is_not_claimed_without_a_direct_transfer(work, network, said):
    report = Gpus(work, 2).run("--only", "nccl.gpudirect", env={"ASSAY_FAKE_NETWORK": network}, under=private_mounts(with_fabric(work)))
    assert ("incomplete", "not-measured", "node") in faults(report)
    assert any(words in figures(report, "nccl.gpudirect")[0]["reason"] for words in said.split("|"))


def test_gpudirect_is_proven_through_the_plug_in_that_was_given(work):
    gpus, under = Gpus(work, 2), private_mounts(with_fabric(work))
    (absent,) = figures(gpus.run("--only", "nccl.gpudirect", "--nccl-plugin", "net.so", under=under), "nccl.gpudirect")
    assert absent["reason"] == f"there is no NCCL plug-in at {work}/net.so"
    (work / "net.so").touch()
    (proven,) = figures(gpus.run("--only", "nccl.gpudirect", "--nccl-plugin", "net.so", under=under), "nccl.gpudirect")
    assert proven["value"] > 0 and [proven["details"][key] for key in ("network", "gpudirect")] == ["Libfabric", "dma-buf"]
