"""A stranger's build of the same commit, with the same packages, is the same image."""

import filecmp
import json

import pytest
from guests import IMAGE
from helpers import TOP, needs_root, sh


@pytest.mark.full("reproducible")
@needs_root
def test_a_build_in_another_folder_from_empty_caches_gives_the_same_image(work):
    if sh("git", "-C", TOP, "status", "--porcelain").stdout:
        pytest.skip("the checkout has changes that a clone would lack")
    sh("sh", "-ec", 'umask 077; git clone --quiet "$0" "another folder"', TOP, cwd=work)
    sh("sh", "-ec", "umask 077; exec image/build", cwd=work / "another folder", timeout=3500,
       env={"ASSAY_CACHE": str(work / "cache"), "TZ": "Asia/Tokyo"})
    again = work / "another folder/build/image"
    for name in ("assay.manifest", "assay.build-packages"):
        assert (again / name).read_text() == (IMAGE / name).read_text(), "the archive's packages have changed since the first build. Empty the cache."
    assert filecmp.cmp(again / "assay.efi", IMAGE / "assay.efi", shallow=False)
    assert json.loads((again / "assay.measurements.json").read_text()) == json.loads((IMAGE / "assay.measurements.json").read_text())
