"""Collectives at an order's scales, between hosts in network namespaces."""

import json

import pytest
from cluster import Cluster
from gpus import Gpus, needs_nvml
from helpers import assay, figures, findings, needs_root, needs_two_cpus

pytestmark = [needs_root, needs_two_cpus]


@needs_nvml
def test_nccl_runs_at_each_scale_on_the_ring_and_a_thin_spine_rejects_no_host(work):
    gpus = Gpus(work, 1)
    gpus.env |= {"ASSAY_FAKE_SLOW_FROM_RANKS": "3", "NCCL_DEBUG_SUBSYS": "TUNING"}
    (work / "order.toml").write_text('[cluster]\nnodes = 3\n[floors]\n"nccl.allreduce bus-bandwidth hosts=2" = "50 MB/s"\n'
                                     '"nccl.allreduce bus-bandwidth hosts=3" = "50 MB/s"\n')
    with Cluster(work, 3) as cluster:
        for host in cluster.hosts:
            with open(work / f"{host}.env", "a") as file:
                file.write("".join(f"{name}={value}\n" for name, value in gpus.env.items()))
        # As `assay serve` starts it.
        report = gpus.run("--hosts", "n1,n2,n3", "--remote-shell", cluster.shell, "--only", "nccl.allreduce", "--expect", work / "order.toml",
                          "--stages", "between", "--label", "campaign=c", "--switch", "a=n1,n3", "--switch", "b=n2", under=cluster.on("n1"))
    ran = [(m["params"].get("hosts"), m["details"].get("host_list"), m["details"]["ranks"], m["details"]["algorithm"].split("/")[0])
           for m in figures(report, "nccl.allreduce", "bus-bandwidth")]
    assert ran == [(None, None, 3, "tree"), (2, "n[1,3]", 2, "ring"), (2, "n[2-3]", 2, "ring"), (3, "n[1-3]", 3, "ring")]
    (miss,) = [finding for finding in report["verdict"]["findings"] if finding["severity"] != "warning"]
    assert (miss["severity"], miss["subject"]) == ("reject", "group:3-hosts") and miss["message"].startswith("At 3 hosts") and "measured again" in miss["message"]
    assert [member["result"] for member in report["members"]] == ["accept"] * 3
    assert findings(json.loads(assay("judge", work / "report-0", "--json").stdout), "below-floor") == [miss]
    assert 'data-chart="scale"' in (work / "report-0/report.html").read_text()


@pytest.mark.full("cluster")
def test_mpi_runs_on_every_set_of_hosts(work):
    with Cluster(work, 4) as cluster:
        report = cluster.run("--only", "mpi.allreduce", "--scales", "2", "--stages", "between")
    assert {(m["subject"], m["details"]["hosts"]) for m in figures(report, "mpi.allreduce", "bus-bandwidth")} == {("node", 4), ("group:n1..n2", 2), ("group:n3..n4", 2)}


def test_a_plan_shows_the_scales_and_refuses_one_that_is_too_large(work):
    flags = ("plan", "--hosts", "n[1-5]", "--only", "mpi.allreduce", "--scales")
    assert all(subject in assay(*flags, "2,4").stdout for subject in ("group:n1..n2", "group:n3..n4", "group:n4..n5", "group:n1..n4", "group:n2..n5"))
    assert "8 is more than the 5 hosts" in assay(*flags, "8").stderr and "from 2 up" in assay(*flags, "two").stderr
