"""assay.iso boots as a BMC's virtual CD and as a USB stick, by UEFI and by BIOS."""

import hashlib
import json

import pytest
from guests import EMULATORS_FAULT, IMAGE, OVMF, report_receiver
from helpers import TOP, assay, assay_json, load_report, sh

FIRMWARE = pytest.mark.parametrize("firmware", [OVMF, []], ids=["uefi", "bios"])
SETTINGS = 'plan = "quick"\nonly = "system.syscall"\ntune = "none"\nnonce = "from-the-iso"\nfinish = "poweroff"\n'


def partitions(disk):
    return {part["name"]: part for part in json.loads(sh("sfdisk", "--json", disk).stdout)["partitiontable"]["partitions"]}


def make_iso(work, settings):
    (work / "assay.toml").write_text(settings)
    assay_json("keygen", "--out", work / "assay")
    sh(TOP / "image/make-iso", IMAGE, work / "site.iso", work / "assay.toml", work / "assay.key")
    return work / "site.iso"


def boot_from_usb(iso, drive, *options):
    for _ in range(3):
        done = sh(TOP / "image/guest", "--small", "-device", "qemu-xhci", "-drive", f"if=none,id=iso,format=raw,file={iso},{drive}",
                  "-device", "usb-storage,drive=iso,bootindex=0", *options, timeout=1300, check=False)
        if done.returncode != EMULATORS_FAULT:
            break
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_report(work):
    (folder,) = work.glob("assay-*")
    assert assay("verify", folder, "--key", work / "assay.pub", "--nonce", "from-the-iso").returncode == 0
    assert load_report(folder)["verdict"]["result"] == "accept"


def test_it_has_the_disks_partitions_and_a_boot_record_for_each_firmware():
    iso = IMAGE / "assay.iso"
    assert all(partitions(iso)[name]["size"] == part["size"] for name, part in partitions(IMAGE / "assay.img").items())
    records = sh("xorriso", "-indev", iso, "-report_el_torito", "plain").stdout
    assert [line.split()[6] for line in records.splitlines() if line.startswith("El Torito boot img")] == ["BIOS", "UEFI"]


def test_a_missing_file_or_a_device_in_place_of_the_iso_is_refused(work):
    for words, message in [([work, work / "a.iso"], "assay.efi: does not exist"), ([IMAGE, "/dev/null"], "is not a file"),
                           ([IMAGE, work / "a.iso", work / "none.toml"], "none.toml: is not a file")]:
        done = sh(TOP / "image/make-iso", *words, check=False)
        assert done.returncode == 2 and message in done.stderr
    assert not list(work.iterdir())


@FIRMWARE
@pytest.mark.full("iso")
def test_as_a_cd_it_reads_its_settings_and_uploads_the_report(work, firmware):
    iso = make_iso(work, SETTINGS + 'url = "http://10.0.2.100/in/"\n')
    before = hashlib.sha256(iso.read_bytes()).digest()
    with report_receiver(work) as (nic, _):
        screen = boot_from_usb(iso, "media=cdrom", *firmware, *nic)
    assert "Uploaded assay-" in screen and "cannot" not in screen, screen
    sh("tar", "-xf", "report.tar", cwd=work)
    check_report(work)
    assert hashlib.sha256(iso.read_bytes()).digest() == before


@FIRMWARE
@pytest.mark.full("iso")
def test_as_a_stick_it_saves_the_report_on_itself(work, firmware):
    stick = make_iso(work, SETTINGS)
    sh("truncate", "--size=2G", stick)
    screen = boot_from_usb(stick, "media=disk", *firmware)
    assert "Saved assay-" in screen, screen
    sh("mcopy", "-s", "-i", f"{stick}@@{partitions(stick)['assay-results']['start']}s", "::assay-*", work)
    check_report(work)
