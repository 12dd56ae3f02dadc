"""A scratch folder that a sandbox cannot write to. pytest's own lie under /tmp, which it can."""

import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_outside_tmp():
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="claw-test-") as folder:
        yield Path(folder).resolve()
