import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("helpers")


@pytest.fixture
def work():
    """A folder on a disk, which any user may write. /tmp can be in RAM."""
    folder = Path(tempfile.mkdtemp(prefix="assay-test-", dir="/var/tmp"))
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)
