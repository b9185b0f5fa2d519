"""Group runs between hosts in private network namespaces, and what becomes of them when a host or a link fails."""

import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from cluster import Cluster
from helpers import BUILD, assay, figures, findings, load_report, needs_root, needs_two_cpus, sh, write_script

pytestmark = [needs_root, needs_two_cpus]


def reasons(report):
    return " ".join(finding["message"] for finding in report["verdict"]["findings"])


def test_four_hosts_get_a_report_each_and_a_shaped_link_shows_its_rate(work):
    with Cluster(work, 4) as cluster:
        cluster.inside("n3", "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "200mbit", "burst", "256k", "latency", "20ms")
        report = cluster.run("--only", "system.syscall,tcp.bandwidth", "--price", "2", seconds=12)
        assert cluster.left_behind(5) == []

    assert report["verdict"]["result"] == "accept", reasons(report)
    assert [(member["host"], member["result"]) for member in report["members"]] == [(host, "accept") for host in cluster.hosts]
    assert report["cost"][-1]["price"]["per_hour"] == 8
    rates = {m["subject"]: m["value"] for m in figures(report, "tcp.bandwidth", "one-way", params={"bytes": 262144, "streams": 1})}
    assert len(rates) == 8
    for link, rate in rates.items():
        assert rate == pytest.approx(25e6, rel=0.05) if link.startswith("n3>") else rate > 50e6, (link, rate)

    node = load_report(work / "report-0/nodes/n3")
    assert node["node"]["name"] == "n3" and figures(node, "system.syscall", outcome="measured")
    assert {m["subject"] for m in figures(node, "tcp.bandwidth")} == {"n2>n3", "n3>n2", "n3>n4", "n4>n3"}
    (work / "report-0/nodes/n3/report.html").write_text("better")
    assert assay("verify", work / "report-0").returncode == 1


def test_two_hosts_run_every_probe_between_them(work):
    with Cluster(work, 2) as cluster:
        report = cluster.run("--only", "tcp,udp,mpi,fabric,job.lu,job.cg", "--fabric-provider", "tcp", seconds=1)
    assert [f for f in report["verdict"]["findings"] if f["severity"] != "warning" and f["rule"] != "host"] == []
    assert all(m["outcome"] == "measured" for m in report["measurements"])
    assert {m["details"]["transport"] for m in figures(report, "mpi.latency")} == {"tcp"}
    assert {m["params"]["operation"] for m in figures(report, "mpi.collectives", "time")} == {
        "all-gather", "reduce-scatter", "all-to-all", "broadcast", "barrier"}
    assert figures(report, "job.lu")[0]["details"]["residual"] < 16
    solves = figures(report, "job.cg", "time")
    assert [m["params"]["hosts"] for m in solves] == [1, 2]
    assert solves[0]["details"]["digest"] == solves[1]["details"]["digest"]


def test_a_host_that_never_starts_is_named_and_the_others_go_on(work):
    with Cluster(work, 3) as cluster:
        (work / "n2.env").unlink()
        report = cluster.run("--only", "tcp.latency")
        assert cluster.left_behind(5) == []
    assert report["verdict"]["result"] == "incomplete"
    assert "never started on n2: ssh: connect to host n2" in reasons(report)
    assert {m["subject"] for m in figures(report, "tcp.latency", outcome="measured")} == {"n1>n3"}


def before_each_login(cluster, commands):
    real, cluster.shell = cluster.shell, cluster.work / "login"
    write_script(cluster.shell, f'{commands}\nexec {real} "$@"')


def test_each_mpirun_has_a_temporary_folder_of_its_own(work):
    with Cluster(work, 2) as cluster:
        before_each_login(cluster, f'echo "$TMPDIR" >>{work}/folders')
        cluster.run("--only", "system.syscall,tcp.latency")
    folders = (work / "folders").read_text().splitlines()
    assert len(set(folders)) == len(folders) > 2
    assert not any(Path(folder).exists() for folder in folders)


@pytest.mark.skipif(sh("dmesg", check=False).returncode != 0, reason="needs the kernel's log")
def test_a_host_whose_health_could_not_be_fetched_says_why(work):
    with Cluster(work, 2) as cluster:
        # The first login measures the host, and the second reads its counters.
        before_each_login(cluster, f'echo >>{work}/logins; [[ $(wc -l <{work}/logins) != 2 ]] || {{ echo "Too many logins" >&2; exit 255; }}')
        report = cluster.run("--only", "system.syscall,tcp.latency")
    assert [member["result"] for member in report["members"]] == ["accept", "incomplete"]
    assert "between hosts: Assay never started on n2: Too many logins" in reasons(load_report(work / "report-0/nodes/n2"))


KILLED = "on n2, a rank was ended by signal 9"


@pytest.mark.parametrize("fault, cause", [("killed", KILLED), ("killed, and slow to say so", KILLED), ("cut off", "n2 stopped answering")])
def test_a_peer_lost_in_mid_run_is_named_and_leaves_no_process(work, fault, cause):
    def strike():
        for _ in range(600):
            if workers := cluster.named("n2", "assay-worker-mpi"):
                time.sleep(2)
                if fault == "cut off":
                    (work / "n2.env").unlink()
                    return cluster.inside("switch", "ip", "link", "set", "n2", "nomaster")
                if fault == "killed":
                    return os.kill(workers[0], signal.SIGKILL)
                # As on a busy host: n1's rank misses its peer, and complains first.
                supervisor = int(Path(f"/proc/{workers[0]}/stat").read_text().split()[3])
                os.kill(supervisor, signal.SIGSTOP)
                os.kill(workers[0], signal.SIGKILL)
                time.sleep(0.5)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(supervisor, signal.SIGCONT)
                return None
            time.sleep(0.05)

    with Cluster(work, 2) as cluster:
        saboteur = threading.Thread(target=strike)
        saboteur.start()
        report = cluster.run("--only", "mpi.latency", seconds=8, grace=8)
        saboteur.join()
        assert cluster.left_behind(15) == []
    assert report["verdict"]["result"] == "incomplete" and cause in reasons(report)


def test_a_failed_pair_costs_that_pair_alone(work):
    with Cluster(work, 5) as cluster, open(work / "n3.env", "a", buffering=1) as variables:
        variables.write(f"LD_PRELOAD={BUILD}/tests/libdead_wire.so\n")
        report = cluster.run("--only", "system.syscall,tcp.latency")
        assert cluster.left_behind(5) == []
    assert {m["subject"] for m in figures(report, "tcp.latency", outcome="measured")} == {"n1>n2", "n4>n5", "n5>n1"}
    assert [member["result"] for member in report["members"]] == ["accept", "incomplete", "incomplete", "incomplete", "accept"]
    for host in cluster.hosts:
        assert "not read both before and after the tests between hosts" not in reasons(load_report(work / "report-0/nodes" / host))


def test_each_host_has_one_supervisor_whatever_its_count_of_ranks_and_the_libraries_variables_reach_them_all(work):
    seen = {}

    def look():
        for _ in range(1200):
            if len(workers := cluster.named("n2", "assay-worker-mpi")) == 2:
                seen["environments"] = [Path(f"/proc/{worker}/environ").read_text().split("\0") for worker in workers]
                seen["jobs"] = {Path(f"/proc/{worker}/cmdline").read_text().split("\0")[1] for worker in workers}
                seen["parents"] = sorted(Path("/proc", Path(f"/proc/{worker}/stat").read_text().split()[3], "comm").read_text() for worker in workers)
                return
            time.sleep(0.05)

    variables = {"NCCL_IB_TC": "106", "FI_EFA_FORK_SAFE": "1", "UCX_TLS": "rc, sm", "OMPI_MCA_mpi_yield_when_idle": "1"}
    with Cluster(work, 2, cpus_each=2) as cluster:
        watcher = threading.Thread(target=look)
        watcher.start()
        report = cluster.run("--only", "mpi.allreduce", "--stages", "between", seconds=1, env={**variables, "SECRET": "stays"})
        watcher.join()
        assert cluster.left_behind(5) == []
    assert {m["details"]["ranks"] for m in figures(report, "mpi.allreduce")} == {4}
    assert len(seen["jobs"]) == 1 and seen["parents"][0] == "assay\n" and seen["parents"][1] in ("orted\n", "prted\n")
    for environment in seen["environments"]:
        assert {f"{name}={value}" for name, value in variables.items()} <= set(environment) and "SECRET=stays" not in environment


def test_one_changed_bit_rejects_and_names_the_link(work):
    with Cluster(work, 2) as cluster, open(work / "n2.env", "a", buffering=1) as variables:
        variables.write(f"LD_PRELOAD={BUILD}/tests/libbad_wire.so\n")
        report = cluster.run("--only", "tcp.bandwidth", seconds=2)
    assert report["verdict"]["result"] == "reject"
    assert [finding["subject"] for finding in findings(report, "wrong-result")] == ["n1>n2"]
    assert [member["result"] for member in report["members"]] == ["incomplete", "incomplete"]


def test_three_hosts_close_their_ring(work):
    with Cluster(work, 3) as cluster:
        report = cluster.run("--only", "tcp.latency")
    assert {m["subject"] for m in figures(report, "tcp.latency", outcome="measured")} == {"n1>n2", "n2>n3", "n3>n1"}


@pytest.mark.parametrize(
    "place, device, cause",
    [("n2", "eth0", "the MTU is 9000 on n1 and 4000 on n2"), ("switch", "n2", "packets of the full MTU (9000) do not")],
)
def test_an_mtu_mismatch_is_named(work, place, device, cause):
    with Cluster(work, 2) as cluster:
        cluster.inside(place, "ip", "link", "set", device, "mtu", "4000")
        if place == "switch":
            # Open MPI's own traffic must get through, for anything to be reported.
            for host in cluster.hosts:
                cluster.inside(host, "ip", "route", "change", "10.213.0.0/24", "dev", "eth0", "advmss", "1400")
        report = cluster.run("--only", "tcp.bandwidth")
        assert cluster.left_behind(5) == []
    assert report["verdict"]["result"] == "incomplete" and cause in reasons(report)


def test_each_named_network_is_measured_and_one_that_is_missing_costs_only_itself(work):
    with Cluster(work, 2) as cluster:
        report = cluster.run("--only", "tcp.latency", "--interface", "10.213.0.0/24, 10.214.0.0/24")
    assert {(m["subject"], m["outcome"]) for m in figures(report, "tcp.latency")} == {
        ("n1>n2/10.213.0.0/24", "measured"), ("n1>n2/10.214.0.0/24", "skipped")}
    assert "no interface with an IPv4 address matches 10.214.0.0/24" in reasons(report)
