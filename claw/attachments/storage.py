"""TEMPORARY: claw/app/run.py is to await `StagedCopies(paths).delete_all_but(unsent)` instead."""

import shutil
from collections.abc import Iterable

from claw.config.paths import Paths
from claw.core.outbound import File


def delete_stray_copies(paths: Paths, unsent: Iterable[File]) -> None:  # TEMPORARY
    owed = {file.path.split("/")[-2] for file in unsent}
    for folder in paths.attachments.glob("out/*"):
        if folder.name not in owed:
            shutil.rmtree(folder, ignore_errors=True)
