"""A stand-in for the speech worker. Each "sound file" is Python code, which it runs to answer the request."""

import json
import os
import sys
import time
from pathlib import Path


def report(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def done(text):
    report("Done", text=str(text))


def hang():
    """Write the pid beside the note, and go on only when the test says so."""
    path.with_suffix(".new").write_text(str(os.getpid()))
    path.with_suffix(".new").rename(path.with_suffix(".pid"))
    while not path.with_suffix(".go").exists():
        time.sleep(0.01)


for line in sys.stdin:
    request = json.loads(line)
    path = Path(request["path"])
    exec(path.read_text())
