"""Whether the `voice` extra is installed, and the command that installs it into this very claw."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

import claw

SOURCE = Path(claw.__file__).parents[1]  # the project's folder, if claw runs from a clone
_LIBRARIES = ("faster_whisper", "av", "opencc", "safetensors")


def is_installed() -> bool:
    """It imports none of the libraries."""
    return all(map(find_spec, _LIBRARIES))


def install_command() -> str:
    """It never names claw as a package, because that name on PyPI is not this project's."""
    is_clone = (SOURCE / "pyproject.toml").is_file() and (SOURCE / "Makefile").is_file()
    if is_clone and Path(sys.prefix) == SOURCE / ".venv" and find_spec("pip"):
        return shlex.join(["make", "-C", str(SOURCE), "voice"])
    if find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:  # uv makes its environments without pip, and so does pipx when it uses uv
        installer = ["uv", "pip", "install", "--python", sys.executable]
    # The folder that an installed claw came from may be gone, or hold another version by now.
    packages = ["--editable", f"{SOURCE}[voice]"] if is_clone else _requirements()
    return shlex.join([*installer, *packages])


def _requirements() -> list[str]:
    entries = (each.partition(";") for each in requires("claw") or ())
    return [requirement.strip() for requirement, _, marker in entries if "voice" in shlex.split(marker)]
