"""A group run from sbatch, on a real Slurm whose nodes are network namespaces."""

import pytest
from helpers import ASSAY, figures, load_report, needs_root, needs_two_cpus
from slurm import sbatch


@pytest.mark.full("scale")
@needs_root
@needs_two_cpus
def test_a_batch_script_takes_its_hosts_from_the_allocation(work):
    sbatch(work, f"{ASSAY} run --plan quick --only system.syscall,tcp.latency --out r")
    report = load_report(work / "r")
    assert report["verdict"]["result"] == "accept"
    assert [member["host"] for member in report["members"]] == ["n1", "n2"]
    assert figures(report, "tcp.latency", subject="n1>n2", outcome="measured")
    assert not list(work.glob("shm-*/*"))
