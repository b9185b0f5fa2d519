"""The packages, in new Debian roots that hold nothing of the checkout."""

import json
import re
import shutil

import pytest
from helpers import BUILD, TOP, needs_root, sh

pytestmark = [pytest.mark.full("packages"), needs_root]
REAL_MACHINE = True
HOST_RELEASE = re.search(r"VERSION_CODENAME=(\w+)", open("/etc/os-release").read())[1]


@pytest.fixture(scope="module")
def packages():
    sh(TOP / "ci/package", timeout=3600)
    return BUILD / "packages"


def inside(root, script, user="root"):
    return sh(TOP / "ci/debian-root", "enter", root, "setpriv", f"--reuid={user}", "--regid=nogroup", "--clear-groups",
              "bash", "-ec", f"cd /var/tmp\n{script}", timeout=1800).stdout


def new_root(work, release, *files):
    sh(TOP / "ci/debian-root", "make", work / "root", release, timeout=1800)
    for file in files:
        shutil.copy(file, work / "root/var/tmp")
    return work / "root"


def unmeasured(report):
    return {m["probe"].split(".")[0] for m in report["measurements"] if m["cause"] not in (None, "not-applicable")}


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_the_tarball_runs_as_the_manual_says_for_an_ordinary_user(packages, work, release):
    if (HOST_RELEASE, release) == ("trixie", "bookworm"):
        pytest.skip("a tarball needs the glibc that it was built on")
    root = new_root(work, release, *packages.glob("*.tar.gz"))
    block = re.search(r"## Without root\n\n```sh\n(.*?)```", (TOP / "docs/installed.md").read_text(), re.S)[1]
    said = " ".join(inside(root, block.replace("--out r\n", "--out r || [ $? = 3 ]\n"), user="nobody").split())
    assert "it lacks libmpi.so.40, mpirun" in said and "apt install openmpi-bin" in said
    assert unmeasured(json.loads((root / "var/tmp/r/report.json").read_text())) == {"mpi"}


def test_the_base_package_needs_no_heavy_stack_and_the_others_complete_it(packages, work):
    root = new_root(work, HOST_RELEASE, *packages.glob("*.deb"))
    installed = inside(root, "apt-get install -y --no-install-recommends ./assay_*.deb >&2; dpkg-query -W; assay plan --plan quick")
    assert not re.search("^(libopenmpi|librte|libcuda)", installed, re.M) and "Install the package assay-mpi" in installed
    inside(root, """apt-get install -y --no-install-recommends ./assay-mpi_*.deb
        assay run --plan quick --out r; assay verify r --key r/signer.pub; ls /usr/share/man/man1/assay.1*""")
    report = json.loads((root / "var/tmp/r/report.json").read_text())
    assert unmeasured(report) == set() and re.fullmatch(r"[\d.]+\+[0-9a-f]{12}(-dirty)?", report["run"]["versions"]["assay"])
