"""The kernel and initrd under BIOS, as a network boot loads them, delivering to a mock server."""

import pytest
from guests import IMAGE, report_receiver
from helpers import TOP, figures, load_report, sh


@pytest.mark.full("boot")
def test_parameters_apply_mistakes_are_named_and_the_report_is_uploaded(work):
    disk = work / "disk.img"
    sh("mkfs.ext4", "-q", disk, "128M")
    before = disk.read_bytes()
    with report_receiver(work, refusals=1) as (nic, paths):
        parameters = ("assay.plan=quick assay.tune=none assay.only=memory.numa,memory.core-to-core,system.*,cpu.fft,disk.* "
                      "assay.pirce=2 assay.url=http://10.0.2.100/in/?token=hunter2")
        screen = sh(TOP / "image/guest", "-kernel", IMAGE / "assay.vmlinuz", "-initrd", IMAGE / "assay.initrd",
                    "-append", (IMAGE / "assay.cmdline").read_text().strip() + " " + parameters,
                    "-drive", f"if=none,id=disk,format=raw,file={disk}", "-device", "nvme,drive=disk,serial=DATA",
                    *nic, timeout=1600).stdout

    assert "Not applied: assay.pirce: there is no setting 'pirce'. Did you mean 'price'?" in screen
    assert len(paths) == 2 and paths[1].endswith(".tar?token=hunter2")
    sh("tar", "-xf", "report.tar", cwd=work)
    (folder,) = work.glob("assay-*")
    report = load_report(folder)
    assert [f["rule"] for f in report["verdict"]["findings"] if f["severity"] != "warning"] == ["ignored-setting"]
    assert "hunter2" not in screen + (folder / "report.json").read_text()
    assert len(figures(report, "memory.numa", outcome="measured")) == 8
    assert disk.read_bytes() == before
    assert "unwritten-blocks" in figures(report, "disk.iops", "randread-4k")[0]["marks"]
