"""Where claw's files are."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple, Self

from platformdirs.unix import Unix

PROFILES_NAME = "external_coding_tools.json"
DELETING = "-going"  # ends the name of a folder that is being deleted
# The name of a race's worktree, with the race's id. No branch's worktree has a dot in its name.
RACE_FOLDER = re.compile(rf"race\.([0-9a-f]{{8}})\.\d({DELETING})?")


class Paths(NamedTuple):
    """The paths of one installation. Its files are beside the config file, and most are named after it."""

    config: Path  # absolute
    moved_profiles: Path | None = None  # from `profilesFile`, so only `Settings.paths` has it

    @classmethod
    def beside(cls, config: Path | None = None) -> Self:
        """The paths for a `--config` value, or for the default file."""
        if config is None:
            # The Unix folder on macOS too, because the Node.js tool that claw replaces keeps its file there.
            config = Unix("codex").user_config_path / "clawmessenger.json"
        return cls(config.expanduser().absolute())

    @property
    def store(self) -> Path:
        return self._sibling("-state.db")

    @property
    def log(self) -> Path:
        return self._sibling(".log")

    @property
    def pid(self) -> Path:
        return self._sibling(".pid")

    @property
    def status(self) -> Path:
        return self._sibling("-status.json")

    @property
    def stop(self) -> Path:
        return self._sibling(".stop.json")

    @property
    def environment(self) -> Path:
        """The variables that the systemd unit loads."""
        return self._sibling(".env")

    @property
    def attachments(self) -> Path:
        return self._sibling("-attachments")

    @property
    def checkpoints(self) -> Path:
        """It holds copies of every project's files, so no agent may read it."""
        return self._sibling("-checkpoints")

    def worktrees_of(self, project: Path) -> Path:
        """The folder that has a Git worktree for each of the project's branches and race entrants."""
        return self.worktrees / folder_id(project)

    def race_folder(self, project: Path, race: str, entrant: int) -> Path:
        return self.worktrees_of(project) / f"race.{race}.{entrant}"

    @property
    def worktrees(self) -> Path:
        return self._sibling("-worktrees")

    @property
    def profiles(self) -> Path:
        return self.moved_profiles or self.config.with_name(PROFILES_NAME)

    def _sibling(self, suffix: str) -> Path:
        return self.config.with_name(self.config.stem + suffix)


def folder_id(folder: Path) -> str:
    """A name that stands for a folder among claw's files, and that a person can recognise."""
    readable = "".join(each for each in folder.name if each.isalnum() or each in "-_")[:24]
    return f"{readable}-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}".lstrip("-")
