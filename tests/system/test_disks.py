"""Raw disks, as loop devices over files. udev's database, in a private mount namespace, gives them serials."""

import hashlib
import os
import shutil

import pytest
from helpers import figures, findings, needs_root, private_mounts, run, sh, write_script

pytestmark = pytest.mark.measures
MIB = 2**20
SIZE = 96 * MIB


class Disk:
    def __init__(self, work, serial):
        self.file = work / f"{serial}.img"
        self.serial = serial
        with open(self.file, "wb") as image:
            image.truncate(SIZE)

    def __enter__(self):
        attached = sh("losetup", "--find", "--show", self.file, check=False)
        if attached.returncode != 0:
            pytest.skip("no loop device: " + attached.stderr)
        self.device = attached.stdout.strip()
        return self

    def __exit__(self, *error):
        sh("losetup", "--detach", self.device)

    def put(self, offset, data):
        with open(self.device, "r+b") as device:
            device.seek(offset)
            device.write(data)
            device.flush()
            os.fsync(device.fileno())

    def digest(self):
        return hashlib.sha256(self.file.read_bytes()).hexdigest()


def naming(*disks, then=""):
    script = "mount -t tmpfs none /run; mkdir -p /run/udev/data\n"
    for disk in disks:
        number = os.stat(disk.device).st_rdev
        script += f"echo E:ID_SERIAL_SHORT={disk.serial} >/run/udev/data/b{os.major(number)}:{os.minor(number)}\n"
    return private_mounts(script + then)


def raid_superblock(disk):
    """Version 1.2 of Linux RAID's: the magic, the version, and its own place in sectors."""
    block = bytearray(256)
    block[0:8] = (0xA92B4EFC).to_bytes(4, "little") + (1).to_bytes(4, "little")
    block[144:152] = (8).to_bytes(8, "little")
    disk.put(4096, block)


CONTENTS = {
    "gpt partition table": lambda disk: sh("sfdisk", "--no-reread", "--no-tell-kernel", disk.device, input="label: gpt\n,\n"),
    "dos partition table": lambda disk: sh("sfdisk", "--no-reread", "--no-tell-kernel", disk.device, input="label: dos\n,\n"),
    "ext4": lambda disk: sh("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", disk.device),
    "LVM2_member": lambda disk: sh("pvcreate", "--devices", disk.device, disk.device),
    "linux_raid_member": raid_superblock,
    "swap": lambda disk: sh("mkswap", disk.device),
    "first MiB holds data": lambda disk: disk.put(700000, b"unknown format"),
    "last MiB holds data": lambda disk: disk.put(SIZE - 9, b"trailer"),
}


def assert_refused(work, disk, reason, then=""):
    before = disk.digest()
    report = run(work, "--only", "disk.*", "--write-disk", disk.serial, under=naming(disk, then=then))
    assert disk.digest() == before
    assert report["verdict"]["result"] == "incomplete"
    assert {m["cause"] for m in report["measurements"]} == {"refused"}
    assert reason in report["measurements"][0]["reason"]


@needs_root
@pytest.mark.parametrize("content", CONTENTS)
def test_a_disk_that_holds_anything_is_refused_and_unchanged(work, content):
    with Disk(work, "FULL") as disk:
        CONTENTS[content](disk)
        assert_refused(work, disk, content)


@needs_root
def test_a_mounted_disk_is_refused(work):
    with Disk(work, "MOUNTED") as disk:
        CONTENTS["ext4"](disk)
        assert_refused(work, disk, "mounted or in use", then=f"mkdir m; mount -o ro,noload {disk.device} m")


@needs_root
@pytest.mark.parametrize("flags, reason", [(os.O_EXCL, "mounted or in use"), (0, "holds it open")])
def test_a_blank_disk_that_is_held_is_refused(work, flags, reason):
    with Disk(work, "HELD") as disk, open(os.open(disk.device, os.O_RDONLY | flags)):
        assert_refused(work, disk, reason)


@needs_root
def test_only_the_named_disk_is_written_and_it_stays_blank_at_its_ends(work):
    with Disk(work, "NAMED") as named, Disk(work, "READ") as read, Disk(work, "OTHER") as other:
        blank = other.digest()
        report = run(work, "--only", "disk.*", "--write-disk", "NAMED", "--disk", "READ", "--price", "1", seconds=1,
                     under=naming(named, read, other))
        assert read.digest() == other.digest() == blank != named.digest()
        written = named.file.read_bytes()
        assert not any(written[: 16 * MIB]) and not any(written[-16 * MIB:])

    assert report["verdict"]["result"] == "accept"
    marks = {m["subject"]: "unwritten-blocks" in m["marks"] for m in figures(report, "disk.iops", "randread-4k")}
    assert marks == {"NAMED": False, "READ": True, "node": True}
    assert figures(report, "disk.latency", "sync-4k", subject="NAMED")[0]["details"]["verified_bytes"] > 0
    assert [finding["subject"] for finding in findings(report, "unwritten-blocks")] == ["READ"]
    assert all(cost["basis"].endswith("NAMED") for cost in report["cost"] if cost["metric"] == "per-million-io")


def wrapped_fio(work, before):
    write_script(work / "bin/fio", f'{before}\nexec {shutil.which("fio")} "$@"')
    return ["env", f"PATH={work}/bin:{os.environ['PATH']}"]


def test_a_disk_that_returns_other_data_rejects(work):
    spoil = """if [[ $* == *--rw=read*--verify=* && $* =~ --filename=([^ ]*) ]]; then
        echo rot | dd of="${BASH_REMATCH[1]}" bs=1 seek=5000 conv=notrunc,fsync; fi"""
    under = wrapped_fio(work, spoil)
    report = run(work, "--only", "disk.iops", under=under)
    assert report["verdict"]["result"] == "reject" and findings(report, "wrong-result")


def test_a_check_that_read_nothing_is_not_accepted(work):
    idle = f"""if [[ $* == *--rw=read*--verify=* && $* =~ --output=([^ ]*) ]]; then
        {shutil.which("fio")} "$@" && exec sed -i 's/"io_bytes" : [0-9]*/"io_bytes" : 0/' "${{BASH_REMATCH[1]}}"; fi"""
    report = run(work, "--only", "disk.iops", under=wrapped_fio(work, idle))
    assert report["verdict"]["result"] == "incomplete"
    assert "read nothing back" in report["measurements"][0]["reason"]


@pytest.mark.alone
def test_a_disk_that_works_in_bursts_gets_its_mean_rate_not_that_of_a_burst(work):
    under = wrapped_fio(work, '[[ $* == *--time_based* ]] && set -- --thinktime=100ms --thinktime_blocks=128 "$@"')
    (reads,) = figures(run(work, "--only", "disk.iops", seconds=4, under=under), "disk.iops", "randread-4k")
    assert 0.5 < reads["value"] / reads["details"]["mean_iops"] < 1.5


@pytest.mark.parametrize("probe", ["disk.iops", "disk.latency"])
def test_a_disk_too_slow_for_fios_logs_is_measured_by_its_totals(work, probe):
    unlogged = f"""[[ $* =~ --aux-path=([^ ]*) ]] && {shutil.which("fio")} "$@" && exec rm "${{BASH_REMATCH[1]}}"/log_*"""
    (reads,) = figures(run(work, "--only", probe, under=wrapped_fio(work, unlogged)), probe, "randread-4k")
    whole = reads["details"]["mean_iops"] if probe == "disk.iops" else reads["histogram"]["p50"]
    assert reads["samples"] == [pytest.approx(whole, rel=0.01)]


@pytest.mark.parametrize("missing, engine", [("io_uring", "libaio"), ("io_uring|libaio", "psync")])
def test_missing_engines_are_fallen_back_from(work, missing, engine):
    under = wrapped_fio(work, f"[[ $* =~ ioengine=({missing}) ]] && exit 1")
    report = run(work, "--only", "disk.iops", under=under)
    (reads,) = figures(report, "disk.iops", "randread-4k", outcome="measured")
    assert reads["details"]["engine"] == engine and reads["details"]["depth_achieved"] > 0
