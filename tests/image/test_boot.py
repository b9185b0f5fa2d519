"""One boot of the disk image, through image/try, with a decoy disk beside it and an inspector inside it."""

import base64
import hashlib
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import BUILD, TOP, figures, load_report, sh

SCRIPT = "/bin/bash ${CREDENTIALS_DIRECTORY}/assay.inspect"
CREDENTIALS = {
    "assay.inspect": (Path(__file__).parent / "inspect.sh").read_text(),
    "assay.settings": '[labels]\nfrom = "credential"\n',
    "systemd.extra-unit.watch.service": f"[Unit]\nAfter=verbs.service\n[Service]\nImportCredential=assay.*\nExecStart={SCRIPT} watch\n",
    "systemd.extra-unit.verbs.service": f"[Service]\nType=oneshot\nImportCredential=assay.*\nExecStart={SCRIPT} verbs\n",
    "systemd.unit-dropin.assay.service": f"[Unit]\nWants=verbs.service watch.service\nAfter=verbs.service\n[Service]\nExecStartPre={SCRIPT} kill\n",
}


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def boot(tmp_path_factory):
    work = tmp_path_factory.mktemp("boot")
    # The layout, names and labels of the real boot disk, and settings that must not be read.
    decoy = work / "decoy.img"
    (work / "data").write_bytes(b"somebody's data " * 5000000)
    sh(TOP / "image/make-disk", work / "data", decoy)
    start = re.search(r"start= *(\d+),.*assay-results", sh("sfdisk", "--dump", decoy).stdout)[1]
    sh("mcopy", "-i", f"{decoy}@@{start}s", "-", "::assay.toml", input='name = "decoy"\n')
    before = digest(decoy)

    options = ["-drive", f"if=none,id=decoy,format=raw,file={decoy}", "-device", "virtio-blk-pci,drive=decoy,serial=DECOY"]
    for name, text in CREDENTIALS.items():
        (work / name).write_text(f"io.systemd.credential.binary:{name}={base64.b64encode(text.encode()).decode()}")
        options += ["-smbios", f"type=11,path={work / name}"]
    screen = sh(TOP / "image/try", *options, timeout=2400).stdout
    return SimpleNamespace(screen=screen, checks=dict(re.findall(r"CHECK ([a-z ]+): (.*)", screen)),
                           report=load_report(BUILD / "try/report"), decoy_unchanged=digest(decoy) == before)


def test_it_ends_with_the_verified_report_on_screen(boot):
    assert boot.screen.count("Verdict  ACCEPT") == 2  # On the guest's console, then from its disk.
    assert "Verified: intact" in boot.screen and "left  cpu.flops (tuned)" in boot.screen
    assert boot.report["run"]["image"]["id"] == "assay"
    assert boot.report["run"]["labels"] == {"from": "credential"}


@pytest.mark.parametrize("phase", ["delivered", "tuned"])
def test_every_probe_is_measured_and_marked_as_emulated(boot, phase):
    for probe, metric in [("cpu.flops", "fp64"), ("cpu.gemm", "fp64"), ("memory.bandwidth", "triad"),
                          ("memory.latency", "dram"), ("disk.iops", "randread-4k"), ("mpi.latency", "half-round-trip"),
                          ("mpi.bandwidth", "one-way"), ("mpi.allreduce", "time")]:
        found = figures(boot.report, probe, metric, phase=phase)
        assert found and all(m["outcome"] == "measured" and "emulated" in m["marks"] for m in found), probe
    assert {"per-pflop", "per-tb-moved", "per-million-io", "run"} <= {cost["metric"] for cost in boot.report["cost"]}


def test_the_inventory_is_the_guests(boot):
    inventory = boot.report["inventory"]
    assert boot.report["node"]["platform"]["kind"] == "emulated"
    assert [inventory["cpu"][count] for count in ("packages", "cores", "threads")] == [2, 2, 4]
    assert [node["cpus"] for node in inventory["numa_nodes"]] == ["0-1", "2-3"]
    assert {disk["serial"] for disk in inventory["disks"]} == {"TRY-BOOT", "TRY-NVME", "DECOY"}


@pytest.mark.parametrize("knob, targets", [("smt", ["node"]), ("hugepages", ["numa:0", "numa:1"])])
def test_smt_and_hugepages_are_tried_read_back_and_restored(boot, knob, targets):
    changes = [change for change in boot.report["tuning"] if change["knob"] == knob]
    assert [change["target"] for change in changes] == targets
    assert all(change["restored"] == change["before"] != change["after"] for change in changes)
    (trial,) = [trial for trial in boot.report["trials"] if knob in trial["settings"]]
    assert trial["pairs"] == 3 and trial["gain"] > 0


def test_restore_undoes_a_run_that_was_killed_while_tuned(boot):
    assert boot.checks["before"] == boot.checks["restored"] == "on 0-3 0 0"
    assert re.fullmatch(r"off 0,2 [1-9]\d* [1-9]\d*", boot.checks["killed"])


def test_verbs_run_on_soft_roce_in_loopback(boot):
    report = json.loads(base64.b64decode(boot.checks["verbs"]))
    assert report["verdict"]["result"] == "accept", report["verdict"]
    assert len(figures(report, "rdma.verbs", outcome="measured")) == 13


def test_a_low_memlock_limit_is_named(boot):
    verdict = json.loads(base64.b64decode(boot.checks["low memlock"]))["verdict"]
    assert verdict["result"] == "incomplete" and "memlock limit is only 64 KiB" in verdict["findings"][0]["message"]


def test_nothing_listens(boot):
    assert "listening" not in boot.checks and "private listener" in boot.checks


def test_a_second_disk_with_the_same_labels_is_neither_read_nor_written(boot):
    assert boot.decoy_unchanged and boot.report["node"]["name"] != "decoy"
