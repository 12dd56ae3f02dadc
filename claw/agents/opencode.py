"""What OpenCode needs in order to run at an access level, whether over ACP or as a plain command."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from claw.system.sandbox.agent_homes import expand

_IGNORED = ("node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore")


def prepare_config_folders(environ: Mapping[str, str], project: Path | None) -> None:
    """Give each config folder the `.gitignore` that OpenCode would. It exits if it cannot write one.

    `project` is None if OpenCode will not read the project's config. It blocks.
    """
    for folder in _config_folders(environ, project):
        with suppress(OSError), (folder / ".gitignore").open("x") as file:  # "x" follows no link
            file.write("\n".join(_IGNORED))


def _config_folders(environ: Mapping[str, str], project: Path | None) -> Iterator[Path]:
    yield expand("$XDG_CONFIG_HOME/opencode", environ)
    yield expand("~/.opencode", environ)
    if named := environ.get("OPENCODE_CONFIG_DIR"):
        yield Path(named)
    for folder in (project, *project.parents) if project else ():
        yield folder / ".opencode"
        if os.path.lexists(folder / ".git"):
            break
