"""One rank of NCCL fails, on simulated GPUs. The others wait for it, as the real ones do."""

import time

import pytest
from gpus import Gpus, faults, needs_nvml, uuid
from helpers import figures, sh

pytestmark = [pytest.mark.measures, needs_nvml]


def reason_of(report):
    return figures(report, "nccl.allreduce", "time")[0]["reason"]


@pytest.mark.parametrize("fault, said", [
    ("refuses", "ncclCommInitRank: unhandled cuda error. NCCL warned: Cuda failure 'out of memory'"),
    ("throws", "all-reduce: unhandled cuda error. NCCL warned: Cuda failure 'out of memory'"),
    ("link", f"on {uuid(2)}, remote process exited or there was a network error. NCCL warned: NET/IB: Got completion with error 12 on mlx5_3")])
def test_its_cause_is_given_within_ten_seconds_and_no_process_is_left(work, fault, said):
    gpus = Gpus(work, 4, {2: {"nccl": fault}})
    report = gpus.run("--only", "nccl.allreduce", grace=600)
    assert time.time() - (gpus.folder / "2/failed").stat().st_mtime < 10
    assert reason_of(report) == said and report["verdict"]["result"] == "incomplete"
    assert len(list(gpus.folder.glob("*/aborted"))) == (0 if fault == "refuses" else 4)
    assert sh("pgrep", "--full", gpus.workers, check=False).stdout == ""


def test_a_slow_start_has_a_deadline_of_its_own(work):
    # A probe of 0.3 s with this grace has 4.6 s, and its start 24 s.
    assert faults(Gpus(work, 2, {1: {"nccl_start_seconds": 5}}).run("--only", "nccl.allreduce", grace=4)) == set()


@pytest.mark.parametrize("facts, said", [({"nccl_start_seconds": 600}, "NCCL did not start in 6 s"), ({"nccl": "hangs"}, "a collective did not finish in time")])
def test_a_rank_that_says_nothing_meets_a_deadline(work, facts, said):
    assert reason_of(Gpus(work, 2, {1: facts}).run("--only", "nccl.allreduce", grace=1)) == said
