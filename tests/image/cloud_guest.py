"""Guests that pose as a cloud's instances. They reach two mocks on loopback, and nothing else."""

import re
import shutil
from types import SimpleNamespace

from clouds import DMI, MetadataService, Store
from guests import IMAGE, credential_options
from helpers import TOP, sh
from tpms import software_tpm

GUESTS_VIEW = "10.0.2.100"
ENDPOINTS = f'metadata = "http://{GUESTS_VIEW}"\nwireserver = "http://{GUESTS_VIEW}"\n'
SHORT_RUN = 'plan = "quick"\nonly = "system.syscall"\ntune = "none"\nnonce = "order-1138"\n'
FORMS = {"aws": ("assay-aws.raw", "raw"), "gcp": ("disk.raw", "raw"), "azure": ("assay-azure.vhd", "vpc"),
         "openstack": ("assay-openstack.qcow2", "qcow2")}
DISK_BUSES = {"aws": ["nvme,serial=vol0"], "gcp": ["virtio-scsi-pci", "scsi-hd"], "azure": ["virtio-scsi-pci", "scsi-hd"],
              "openstack": ["virtio-blk-pci"]}
# OVMF's test key, which its "snakeoil" variables trust.
TEST_CERTIFICATE = "/usr/share/ovmf/PkKek-1-snakeoil.pem"


def secure_boot_key(work):
    sh("openssl", "rsa", "-in", "/usr/share/ovmf/PkKek-1-snakeoil.key", "-passin", "pass:snakeoil", "-out", work / "db.key")
    return work / "db.key"


def firmware(work, secure):
    shutil.copy(f"/usr/share/OVMF/OVMF_VARS_4M{'.snakeoil' if secure else ''}.fd", work / "vars.fd")
    code = f"/usr/share/OVMF/OVMF_CODE_4M{'.secboot' if secure else ''}.fd"
    return ["-machine", "smm=on", "-global", f"driver=cfi.pflash01,property=secure,value={'on' if secure else 'off'}",
            "-drive", f"if=pflash,format=raw,readonly=on,file={code}", "-drive", f"if=pflash,format=raw,file={work}/vars.fd"]


def release(work, signed=False):
    """A copy of the image, with its measurements."""
    out = work / "image"
    out.mkdir()
    shutil.copy(IMAGE / "assay.efi", out)
    if signed:
        sh(TOP / "image/sign", secure_boot_key(work), TEST_CERTIFICATE, out / "assay.efi")
    sh(TOP / "image/publish", out)
    return out


def disk_options(out, cloud):
    sh(TOP / "image/make-disk", out / "assay.efi", out / "assay.img")
    sh(TOP / "image/cloud", cloud, out / "assay.img", out)
    if cloud == "gcp":
        sh("tar", "-xzf", "assay-gcp.tar.gz", cwd=out)
    file, form = FORMS[cloud]
    *controllers, disk = DISK_BUSES[cloud]
    return ["-drive", f"if=none,id=boot,format={form},file={out / file}",
            *(word for device in [*controllers, disk + ",drive=boot,bootindex=0"] for word in ("-device", device))]


def launch(work, cloud, out, *options, secure=False, has_tpm=False, settings="", credentials=None, faults=(), plan="quick"):
    """Boots that cloud's form of the image, and unpacks what it uploads into work/r."""
    sh("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=store",
       "-addext", f"subjectAltName=IP:{GUESTS_VIEW}", "-keyout", "tls.key", "-out", "tls.crt", cwd=work)
    with Store(cloud, (work / "tls.crt", work / "tls.key"), faults=[503]) as store, \
            MetadataService(cloud, faults=faults, token_uses=3) as service, software_tpm(work / "tpm", for_guest=True) as tpm:
        service.user_data = (f'{SHORT_RUN.replace("quick", plan)}{settings}url = "https://{GUESTS_VIEW}{store.path}"\n'
                             f'[files]\n"assay.ca" = """{(work / "tls.crt").read_text()}"""\n').encode()
        relays = ",".join(f"guestfwd=tcp:{GUESTS_VIEW}:{port}-cmd:socat - TCP:127.0.0.1:{mock.port}" for port, mock in [(80, service), (443, store)])
        screen = sh(TOP / "image/guest", "--small", *firmware(work, secure), *disk_options(out, cloud), *dmi_options(cloud),
                    *(tpm if has_tpm else []),
                    *credential_options(work / "credentials", {"assay.settings": ENDPOINTS, **(credentials or {})}),
                    "-netdev", f"user,id=net,restrict=on,{relays}", "-device", "virtio-net-pci,netdev=net,romfile=", *options, timeout=1200).stdout
    assert store.stored, screen
    (work / "r").mkdir()
    (work / "report.tar").write_bytes(store.stored)
    sh("tar", "-xf", "report.tar", "-C", "r", "--strip-components=1", cwd=work)
    return SimpleNamespace(work=work, report=work / "r", screen=screen, store=store, service=service,
                           measurements=out / "assay.measurements.json")


def dmi_options(cloud):
    return [word for table in DMI[cloud] for word in ("-smbios", table)]


def frames_in(screen):
    return re.findall(r"^@assay1 .*$", screen, re.M)
