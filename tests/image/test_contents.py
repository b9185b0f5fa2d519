"""What the image holds. image/build has built it."""

import pytest
from helpers import BUILD, needs_root, sh

IMAGE = BUILD / "image"
DRIVERS = {
    "Mellanox": "mlx4_en mlx4_ib mlx5_core mlx5_ib ib_uverbs",
    "Intel": "e1000e igb igc ixgbe ixgbevf i40e iavf ice irdma",
    "Broadcom": "tg3 bnx2 bnx2x bnxt_en",
    "Amazon and Google": "ena efa gve idpf",
    "Hyper-V": "hv_vmbus hv_netvsc hv_storvsc pci_hyperv mana",
    "Xen": "xen_blkfront xen_netfront",
    "virtio": "virtio_pci virtio_blk virtio_net virtio_scsi",
    "NVMe, SAS and RAID": "nvme vmd ahci sd_mod mpt3sas mpi3mr megaraid_sas smartpqi hpsa aacraid",
    "boot media and screens": "vfat usb_storage uas ast mgag200",
}
# Of the drivers above, these load firmware from the file system.
FIRMWARE = {"ice": "intel/ice/ddp/ice.pkg", "bnx2": "bnx2/", "bnx2x": "bnx2x/", "tg3": "tigon/"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    sh("bash", "-o", "pipefail", "-c", 'zstd -dc "$0" | cpio -id --quiet --nonmatching "dev/*"', IMAGE / "assay.initrd", cwd=folder)
    yield folder
    sh("chmod", "-R", "u+rwX", folder)
    sh("rm", "-rf", folder)


def kernel_of(root):
    (folder,) = (root / "usr/lib/modules").iterdir()
    return folder.name


def test_the_uki_is_at_most_200_mb():
    assert (IMAGE / "assay.efi").stat().st_size <= 200e6


def test_the_uki_and_a_bios_boot_have_the_same_kernel_parameters(work):
    line = (IMAGE / "assay.cmdline").read_text().strip()
    assert {"iommu=pt", "ras=cec_disable"} <= set(line.split())
    sh("objcopy", "-O", "binary", "--only-section=.cmdline", IMAGE / "assay.efi", work / "cmdline")
    assert line in (work / "cmdline").read_text()


@pytest.mark.parametrize("family", DRIVERS)
def test_drivers_survive_with_all_that_they_need(root, family):
    for driver in DRIVERS[family].split():
        steps = sh("modprobe", "--dirname", root, "--set-version", kernel_of(root), "--show-depends", driver).stdout
        assert steps.startswith(("insmod", "builtin"))
        for step in steps.splitlines():
            assert step.startswith("builtin") or (root / step.split()[1]).is_file(), step


@pytest.mark.parametrize("driver", FIRMWARE)
def test_firmware_survives(root, driver):
    names = sh("modinfo", "--basedir", root, "-k", kernel_of(root), "-F", "firmware", driver).stdout.split()
    assert any(name.startswith(FIRMWARE[driver]) for name in names)
    assert [name for name in names if not (root / "usr/lib/firmware" / name).is_file()] == []


@needs_root
def test_every_program_and_ucxs_infiniband_transport_can_load(root):
    libraries = root / "usr/lib/x86_64-linux-gnu"
    files = [root / "usr/bin/assay", root / "usr/bin/fio", root / "usr/bin/mstlink",
             *(root / "usr/sbin" / name for name in ("dcb", "ethtool", "ibnetdiscover", "ibqueryerrors")), *(root / "usr/libexec/assay").iterdir(),
             *(libraries / "ucx" / name for name in ("libuct_ib.so.0", "libuct_ib_mlx5.so.0", "libuct_rdmacm.so.0")),
             next(libraries.glob("libibverbs/libmlx5-*.so")), next(libraries.glob("libibverbs/libefa-*.so"))]
    files += (libraries / "dpdk").glob("pmds-*/librte_net_*.so.*.*")
    assert {"assay-worker-dpdk", "librte_net_mlx5.so.25.0"} <= {file.name for file in files}
    for file in files:
        assert "not found" not in sh("chroot", root, "ldd", f"/{file.relative_to(root)}").stdout, file
    assert "MCA pml: ucx" in sh("chroot", root, "ompi_info").stdout


def test_there_is_no_way_in_and_no_secret(root):
    for line in (root / "etc/shadow").read_text().splitlines():
        assert line.split(":")[1][:1] in ("*", "!"), line
    assert sorted(unit.name for unit in (root / "etc/systemd/system").rglob("*") if unit.resolve().name != "null") == [
        "dbus.service", "default.target"]
    for way_in in ("system/**/*ssh*", "system/**/opensm*", "system-generators/*ssh*", "system-generators/*getty*"):
        assert not list(root.glob(f"usr/lib/systemd/{way_in}"))
    assert sh("grep", "-rlIE", "^-----BEGIN .*PRIVATE KEY", root, check=False).stdout == ""
