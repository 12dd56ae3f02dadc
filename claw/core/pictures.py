"""Where the parts of a very long picture lie. The fetcher makes them, and the agents show them to a model."""

import glob
from pathlib import Path


def parts_of(picture: Path) -> list[Path]:
    """The parts that lie beside a `SavedFile.picture`, in order. Most have none. It reads the disk."""
    return sorted(picture.parent.glob(f"{glob.escape(picture.name)}.part[0-9][0-9].*"))
