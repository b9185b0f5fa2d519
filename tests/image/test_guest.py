"""image/guest, which runs every emulated machine."""

from guests import IMAGE
from helpers import TOP, sh


def test_a_kernel_that_panics_before_it_has_any_driver_ends_the_guest(work):
    # With no initrd there is no root to mount.
    done = sh(TOP / "image/guest", "--small", "-kernel", IMAGE / "assay.vmlinuz", "-append", "console=ttyS0", "-pidfile", work / "qemu.pid",
              timeout=300)
    assert "end Kernel panic" in done.stdout.splitlines()[-1]
    assert not (work / "qemu.pid").exists()


def test_a_failure_of_qemu_is_passed_on():
    done = sh(TOP / "image/guest", "-no-such-option", check=False)
    assert done.returncode == 1 and "-no-such-option" in done.stderr
