"""Root and an ordinary user get different sandboxes, so a suite that runs as root tests both."""

import os
import shutil
from pathlib import Path

import pytest

from tests.ordinary_user import only_as_root, pass_as_ordinary_user

FILES = sorted(path for path in Path(__file__).parent.glob("test_*.py") if path != Path(__file__))


@only_as_root
@pytest.mark.timeout(600)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_same_holds_for_an_ordinary_user(file):
    node = [Path(found).resolve().parents[1] for found in [shutil.which("node")] if found]
    folders = [*(str(each / "bin") for each in node), os.defpath]
    pass_as_ordinary_user(file, needs=node, environ={"PATH": os.pathsep.join(folders)})
