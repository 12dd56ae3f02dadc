"""A scratch folder that a sandbox cannot write in. pytest's own lie under /tmp, where it can."""

import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def folder_outside_tmp():
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="claw-test-") as folder:
        yield Path(folder).resolve()
