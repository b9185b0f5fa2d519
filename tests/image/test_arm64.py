"""The arm64 image and tarball, under emulation."""

import json
import re
import time

import pytest
from guests import IMAGE, OVMF, Switch
from helpers import ASSAY, BUILD, TOP, assay, figures, load_report, needs_root, run, sh
from packages import assert_needs_only_glibc_2_34, package, unpack_tarball

pytestmark = [pytest.mark.full("arm64"), needs_root]
AAVMF = ["-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/AAVMF/AAVMF_CODE.fd"]


@pytest.fixture(scope="module")
def arm_image():
    sh(TOP / "image/build", "--arch", "arm64", timeout=3500)
    return BUILD / "image-arm64"


def test_the_image_is_at_most_200_mb_and_converts_for_a_cloud(arm_image, work):
    assert (arm_image / "assay.efi").stat().st_size <= 200e6
    assert "assay.spdx.json: OK" in sh("sha256sum", "--check", "SHA256SUMS", cwd=arm_image).stdout
    sh(TOP / "image/cloud", "aws", arm_image / "assay.img", work)
    start = json.loads(sh("sfdisk", "--json", work / "assay-aws.raw").stdout)["partitiontable"]["partitions"][0]["start"]
    assert "BOOTAA64" in sh("mdir", "-i", f"{work}/assay-aws.raw@@{start * 512}", "::EFI/BOOT").stdout


def test_one_collector_boots_an_arm_and_an_x86_guest(arm_image, work):
    (work / "nodes.csv").write_text("name,mac\narm,52:54:00:00:00:01\nx86,52:54:00:00:00:02\n")
    (work / "run.toml").write_text('plan = "quick"\nonly = ["system.syscall", "cpu.flops", "memory.bandwidth", "mpi.latency"]\n')
    with Switch(work) as switch:
        switch.ip("address", "add", "10.213.0.1/24", "dev", "br0")
        serve = switch.start("serve", ASSAY, "serve", "--interface", "br0", "--nodes", work / "nodes.csv", "--config", work / "run.toml",
                             "--image", IMAGE, "--dhcp", "10.213.0.50-10.213.0.99", "--no-fabric", "--out", work / "out")
        time.sleep(2)
        # Without a ROM, the firmware's own PXE must load iPXE first.
        arm = switch.start("arm", TOP / "image/guest", "--arm64", *AAVMF, *switch.nic("br0", "52:54:00:00:00:01", ",bootindex=0,romfile="))
        switch.boot("x86", *OVMF, "-smp", "2", *switch.nic("br0", "52:54:00:00:00:02", ",bootindex=0"))
        assert arm.wait(1300) == 0 and serve.wait(1200) == 0, switch.log("serve") + switch.log("arm")[-4000:]

    assert assay("verify", work / "out/fleet", "--key", work / "out.pub").returncode == 0
    report = load_report(work / "out/nodes/arm")
    assert report["inventory"]["cpu"]["architecture"] == "aarch64" and "Verdict" in switch.log("arm")
    assert all(m["outcome"] == "measured" and "emulated" in m["marks"] for m in report["measurements"])
    assert any("sve" in json.dumps(m) for m in figures(report, "cpu.flops"))
    assert load_report(work / "out/nodes/x86")["inventory"]["cpu"]["architecture"] == "x86_64"


def test_it_boots_from_a_disk_and_leaves_its_report_there(arm_image, work):
    sh("cp", arm_image / "assay.img", work)
    start = json.loads(sh("sfdisk", "--json", work / "assay.img").stdout)["partitiontable"]["partitions"][1]["start"]
    partition = f"{work}/assay.img@@{start * 512}"
    (work / "assay.toml").write_text('plan = "quick"\ntune = "none"\nonly = ["system.syscall"]\nfinish = "poweroff"\n')
    sh("mcopy", "-o", "-i", partition, work / "assay.toml", "::")
    screen = sh(TOP / "image/guest", "--arm64", *AAVMF, "-drive", f"file={work}/assay.img,format=raw,if=virtio", timeout=1300, errors="replace").stdout
    (work / "saved").mkdir()
    sh("mcopy", "-s", "-i", partition, "::*", work / "saved")
    assert list(work.glob("saved/**/report.json")), screen[-4000:]
    assert figures(load_report(next(work.glob("saved/**/report.json")).parent), "system.syscall", outcome="measured")


def test_the_tarball_needs_only_glibc_suits_large_pages_and_runs_probes_under_qemu_user(work):
    tree = unpack_tarball(work / "assay", "aarch64")
    segments = sh("readelf", "--segments", "--wide", *assert_needs_only_glibc_2_34(tree)).stdout
    loads = re.findall(r"LOAD +(\w+) (\w+) .* (\w+)$", segments, re.M)
    assert loads and all((int(offset, 16) - int(place, 16)) % 65536 == 0 for offset, place, _ in loads)
    assert all(package(suffix, "aarch64") for suffix in (".rpm", ".oci.tar"))

    # The cross compiler's own glibc, without its C++ runtime.
    (work / "glibc/lib").mkdir(parents=True)
    sh("sh", "-c", f"cd /usr/aarch64-linux-gnu/lib && cp ld-linux* libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libresolv.so.2 {work}/glibc/lib")
    report = run(work, "--only", "cpu.flops,cpu.gemm", program=tree / "bin/assay", under=[TOP / "image/with-arm64"], env={"QEMU_LD_PREFIX": str(work / "glibc")}, grace=300)
    assert report["inventory"]["cpu"]["architecture"] == "aarch64"
    assert figures(report, "cpu.flops", outcome="measured") and figures(report, "cpu.gemm", outcome="measured")
