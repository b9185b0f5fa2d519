"""The Debian packages and the RPM, in new Debian roots that hold nothing of the checkout."""

import json
import re
import shutil

import pytest
from helpers import TOP, needs_root, sh
from packages import built, package, unmeasured

pytestmark = [pytest.mark.full("packages"), needs_root]
REAL_MACHINE = True
HOST_RELEASE = re.search(r"VERSION_CODENAME=(\w+)", open("/etc/os-release").read())[1]


def inside(root, script):
    return sh(TOP / "ci/debian-root", "enter", root, "bash", "-ec", f"cd /var/tmp\n{script}", timeout=1800).stdout


def new_root(work, release, *files):
    sh(TOP / "ci/debian-root", "make", work / "root", release, timeout=1800)
    for file in files:
        shutil.copy(file, work / "root/var/tmp")
    return work / "root"


def test_the_base_package_needs_no_heavy_stack_and_the_others_complete_it(work):
    root = new_root(work, HOST_RELEASE, *built().glob("*_amd64.deb"))
    installed = inside(root, "apt-get install -y --no-install-recommends ./assay_*.deb >&2; dpkg-query -W; assay plan --plan quick")
    assert not re.search("^(libopenmpi|librte|libcuda)", installed, re.M) and "Install the package assay-mpi" in installed
    inside(root, """apt-get install -y --no-install-recommends ./assay-mpi_*.deb
        assay run --plan quick --out r || [ $? = 3 ]; assay verify r --key r/signer.pub; ls /usr/share/man/man1/assay.1*""")
    report = json.loads((root / "var/tmp/r/report.json").read_text())
    assert unmeasured(report) == set() and re.fullmatch(r"[\d.]+\+[0-9a-f]{12}(-dirty)?", report["run"]["versions"]["assay"])


def test_the_portable_package_installs_on_another_release_and_brings_its_mpi(work):
    root = new_root(work, "trixie", *built().glob("assay-portable_*_amd64.deb"))
    inside(root, "dpkg --install assay-portable_*.deb; assay run --plan quick --only mpi.latency --out r || [ $? = 3 ]")
    report = json.loads((root / "var/tmp/r/report.json").read_text())
    assert report["measurements"] and unmeasured(report) == set() and report["run"]["versions"]["mpi"].startswith("the bundled")


def test_the_rpm_needs_only_glibc_and_leaves_nothing_when_it_is_removed(work):
    rpm = ["rpm", "--root", work / "root"]
    needs = sh(*rpm, "--query", "--package", "--requires", package(".rpm")).stdout.splitlines()
    assert [need for need in needs if not need.startswith("rpmlib(")] == ["glibc >= 2.34"]
    sh(*rpm, "--install", "--nodeps", package(".rpm"))
    assert sh(work / "root/usr/bin/assay", "--version").stdout.startswith("assay ")
    sh(*rpm, "--erase", "assay")
    assert not (work / "root/opt/assay").exists()
