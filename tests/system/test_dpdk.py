"""DPDK between two processes, and the NICs that it is refused. No NIC of this machine is ever named."""

import pytest
from helpers import BUILD, assay, figures, findings, needs_two_cpus, run

pytestmark = [pytest.mark.measures, needs_two_cpus]


def test_the_virtual_device_gives_rate_loss_and_round_trip_at_each_size(work):
    report = run(work, "--only", "dpdk", "--dpdk", "Virtual", seconds=2)
    assert report["verdict"]["result"] == "accept", report["verdict"]
    for metric in ("packet-rate", "loss", "round-trip"):
        found = figures(report, "dpdk.packets", metric, outcome="measured")
        assert [m["params"]["bytes"] for m in found] == [64, 128, 256, 512, 1024, 1518]
    assert all(m["value"] == 0 for m in figures(report, "dpdk.packets", "loss"))  # A full ring holds the sender back.
    assert report["tuning"] == []
    # Two headlines of one probe are not passes of each other.
    headlines = figures(report, "dpdk.packets", headline=True)
    assert len(headlines) == 2 and not any("passes" in m["details"] for m in headlines)
    assert not any(m["marks"] for m in report["measurements"])  # There is no link to blame, so nothing is cpu-bound.


def test_a_changed_frame_rejects(work):
    report = run(work, "--only", "dpdk", "--dpdk", "virtual", env={"LD_PRELOAD": f"{BUILD}/tests/libbad_frames.so"})
    assert [finding["subject"] for finding in findings(report, "wrong-result")] == ["net_memif0"]


@pytest.mark.parametrize("nics, cause", [("nosuch0", "pairs of NICs that are cabled to each other"), ("nosuch0,nosuch1", "there is no such NIC")])
def test_nics_that_cannot_be_used_leave_the_run_incomplete(work, nics, cause):
    report = run(work, "--only", "dpdk", "--dpdk", nics)
    assert report["verdict"]["result"] == "incomplete" and cause in report["verdict"]["findings"][0]["message"]


@pytest.mark.parametrize("nics", ["virtual,eth1", "../block", ","])
def test_a_bad_list_is_refused(nics):
    done = assay("plan", "--dpdk", nics)
    assert done.returncode == 2 and "--dpdk: " in done.stderr
