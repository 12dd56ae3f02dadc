import itertools
import sys
from pathlib import Path

import pytest

from claw.attachments.voice import process


@pytest.fixture
def note(tmp_path, monkeypatch):
    """Makes a note for the fake worker, which takes the real one's place."""
    monkeypatch.setattr(process, "WORKER", (sys.executable, str(Path(__file__).with_name("fake_worker.py"))))
    numbers = itertools.count()

    def write(code):
        (path := tmp_path / f"note-{next(numbers)}").write_text(code)
        return path

    return write
