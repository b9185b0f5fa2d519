"""What image/build writes beside the image. Nothing is booted."""

import json
import struct

import pytest
from guests import IMAGE
from helpers import TOP, assay_json, sh
from packages import CACHE

GIB = 1 << 30


@pytest.fixture
def disk(work):
    (work / "uki").write_bytes(b"not a real image" * 4000000)
    sh(TOP / "image/make-disk", work / "uki", work / "disk.img")
    return work / "disk.img"


def test_googles_form_is_one_sparse_file_of_whole_gib_in_an_old_gnu_tar(work, disk):
    sh(TOP / "image/cloud", "gcp", disk, work)
    assert sh("tar", "-xvzf", "assay-gcp.tar.gz", cwd=work).stdout == "disk.raw\n"
    assert sh("bash", "-c", "zcat assay-gcp.tar.gz | head -c 265 | tail -c 8", cwd=work).stdout == "ustar  \0"
    assert (work / "disk.raw").stat().st_size == GIB
    verified = sh("sfdisk", "--verify", work / "disk.raw")
    assert "No errors detected" in verified.stdout and verified.stderr == ""


def test_azures_form_is_a_fixed_vhd_of_whole_mib(work, disk):
    sh(TOP / "image/cloud", "azure", disk, work)
    with open(work / "assay-azure.vhd", "rb") as file:
        file.seek(GIB)
        footer = file.read()
    assert len(footer) == 512 and footer.startswith(b"conectix")
    assert struct.unpack(">Q4xI", footer[48:64]) == (GIB, 2)


def test_the_checksums_cover_the_image_its_measurements_and_its_packages():
    checked = sh("sha256sum", "--check", "SHA256SUMS", cwd=IMAGE).stdout
    for name in ("assay.efi", "assay.img", "assay.iso", "assay.measurements.json", "assay.manifest"):
        assert f"{name}: OK" in checked
    versions = {package["name"]: package["version"] for package in json.loads((IMAGE / "assay.manifest").read_text())["packages"]}
    assert versions["systemd"] and versions["linux-image-amd64"] and "g++" not in versions


def test_the_bill_of_materials_is_valid_spdx_and_lists_what_is_in_the_image(work):
    sh("/usr/bin/python3", "-m", "venv", CACHE / "spdx")
    sh(CACHE / "spdx/bin/pip", "install", "--quiet", "spdx-tools==0.8.3")
    sh(CACHE / "spdx/bin/pyspdxtools", "--infile", IMAGE / "assay.spdx.json")
    bill = json.loads((IMAGE / "assay.spdx.json").read_text())
    inside = {relation["relatedSpdxElement"] for relation in bill["relationships"] if relation["relationshipType"] == "CONTAINS"}
    listed = {(package["name"], package["versionInfo"]) for package in bill["packages"] if package["SPDXID"] in inside}
    assert listed == {(package["name"], package["version"]) for package in json.loads((IMAGE / "assay.manifest").read_text())["packages"]}
    assert bill["packages"][0]["checksums"][0]["checksumValue"] == sh("sha256sum", IMAGE / "assay.efi").stdout[:64]
    assert "g++" in {package["name"] for package in bill["packages"]}


def test_bad_options_are_named_before_anything_is_built(work):
    assay_json("keygen", "--out", work / "site")
    for flags, words in [(["--cloud", "ibm"], "there is no cloud 'ibm'"), (["--secure-boot-key", "site.key"], "needs both"),
                         (["--secure-boot-key", "site.key", "--secure-boot-cert", "site.pub"], "is not an RSA private key"),
                         (["--collector-key", "site.key"], "is not a public key"), (["--collector-key", "x"], "does not exist")]:
        # With its own --out, a build that wrongly starts cannot remove the other tests' image.
        done = sh(TOP / "image/build", "--out", "image", *flags, cwd=work, check=False, timeout=120)
        assert done.returncode == 2 and words in done.stderr, flags
