"""Installing and removing the systemd user unit of one config file."""

import getpass
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from platformdirs.unix import Unix

from claw.config.file import make_private_folder, replace_file
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.environment import environment_text, names_in
from claw.service.unit import MARK, unit_name

PATIENCE = 120  # seconds; systemd itself gives up on a start after 90


class UserService:
    def __init__(self, paths: Paths) -> None:
        self.name = unit_name(paths)
        self.unit_file = Unix("systemd").user_config_path / "user" / self.name
        self.environment_file = paths.environment

    @property
    def installed(self) -> bool:
        return _read(self.unit_file).startswith(MARK)

    def write(self, unit: str, variables: Mapping[str, str]) -> list[str]:
        """Write both files, and return the names of the variables that only the old one held."""
        texts = {self.environment_file: environment_text(variables), self.unit_file: unit}
        for file in texts:
            if (old := _read(file)) and not old.startswith(MARK):
                raise ClawError(f"{file} exists, and claw did not write it. Move it away, then try again.")
        dropped = [name for name in names_in(_read(self.environment_file)) if name not in variables]
        for file, text in texts.items():
            with _explained(file):
                make_private_folder(file.parent)
                replace_file(file, text.encode())
        return dropped

    def start(self) -> None:
        """Start it now, afresh if it runs, and from now on with the user's systemd."""
        cure = (
            f"{self.unit_file} is written, but not enabled. Try again from a login of your own, not through "
            "su or sudo. Where there is no systemd, use `claw start --daemon`."
        )
        _systemctl("daemon-reload", cure=cure)
        _systemctl("enable", self.name, cure=cure)
        _systemctl(
            "restart",
            self.name,
            cure=f"The unit is installed, and `journalctl --user -u {self.name}` says why it did not start.",
        )

    def remove(self) -> bool:
        """Stop it, and delete what `write` wrote. False if there was no such unit."""
        installed = self.installed
        cure = "The unit's files are removed. If claw still runs, end it with `claw stop`."
        try:
            if installed:
                _systemctl("disable", "--now", self.name, cure=cure)
        finally:  # the keys must not stay behind because systemd is out of reach
            for file in (self.unit_file, self.environment_file):
                if _read(file).startswith(MARK):
                    with _explained(file):
                        file.unlink()
        if installed:
            _systemctl("daemon-reload", cure=cure)
        return installed


def lingers() -> bool:
    """Whether the user's services start at boot and outlast a logout."""
    try:
        return _run("loginctl", "show-user", getpass.getuser(), "--property=Linger").strip() == "Linger=yes"
    except (ClawError, KeyError, OSError):  # the last two: a user without a name
        return False


def _systemctl(*arguments: str, cure: str) -> None:
    try:
        _run("systemctl", "--user", *arguments)
    except ClawError as error:
        raise ClawError(f"{error}\n{cure}") from None


def _run(*command: str) -> str:
    shown = " ".join(command)
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PATIENCE)
    except OSError as error:
        raise ClawError(f"Cannot run {command[0]}: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise ClawError(f"`{shown}` did not end within {PATIENCE} seconds.") from None
    if done.returncode:
        raise ClawError(f"`{shown}` failed: {done.stderr.strip()}")
    return done.stdout


def _read(file: Path) -> str:
    with _explained(file):
        return file.read_text("utf-8-sig", errors="replace") if file.exists() else ""


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ClawError(
            f"Cannot update {file}: {error.strerror}. Make room or allow writing there."
        ) from None
