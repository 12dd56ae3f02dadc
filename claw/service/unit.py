"""The text of the systemd user unit. Each directive has its own rules for special characters."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from claw.config.paths import Paths
from claw.core.errors import ConfigError

MARK = "# Written by `claw service install`"
HEADER = f"{MARK}, which replaces it. Format 1."
UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")  # surrogates stand for bytes that are not UTF-8

_TEMPLATE = """\
{header}
[Unit]
Description=claw: coding agents from chat
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
WorkingDirectory={workspace}
Environment={path}
Environment={home}
Environment=CLAW_UNIT={name}
EnvironmentFile={environment}
SyslogIdentifier=claw
WatchdogSec=60
# The default, SIGABRT, would leave tokens and prompts in a core dump.
WatchdogSignal=SIGKILL
Restart=on-failure
RestartSec=10
# A wrong setting, and a workspace that is gone.
RestartPreventExitStatus=2 200
# claw gets SIGTERM and stops its turns; then all that is left of the control group is killed.
KillMode=mixed
TimeoutStopSec=20
# An agent's command that runs out of memory must not take claw with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def unit_name(paths: Paths) -> str:
    """One for each config file, however its folder is spelled."""
    config = _normal(paths.config)
    if config == _normal(Path.home() / ".config/codex/clawmessenger.json"):
        return "claw.service"
    words = re.findall(r"[A-Za-z0-9]+", config.stem[:40])
    return "-".join(["claw", *words, hashlib.sha256(os.fsencode(config)).hexdigest()[:8]]) + ".service"


def unit_text(paths: Paths, workspace: Path, environ: Mapping[str, str]) -> str:
    paths = Paths(_normal(paths.config))
    # A relative entry would now mean the workspace, where the agent writes.
    folders = [each for each in environ.get("PATH", "").split(os.pathsep) if each.startswith("/")]
    folder = _literal(os.path.realpath(workspace))
    return _TEMPLATE.format(
        header=HEADER,
        command=_command(paths.config),
        workspace=folder + "/" if folder.endswith((" ", "\\")) else folder,  # else trimmed, or a line's join
        path=_quoted(f"PATH={os.pathsep.join(dict.fromkeys(folders)) or os.defpath}"),
        home=_quoted(f"HOME={Path.home()}"),
        name=unit_name(paths),
        environment=re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", _literal(str(paths.environment))),  # it is a glob
    )


def _command(config: Path) -> str:
    if set(sys.executable) & set("\"'\\"):
        raise ConfigError(
            f"systemd cannot run {sys.executable}, whose path holds a quote or a backslash. "
            "Install claw in another folder."
        )
    # Without -P, Python would import from the workspace first.
    return f"{_quoted(sys.executable)} -P -m claw run --config {_quoted(str(config)).replace('$', '$$')}"


def _normal(config: Path) -> Path:
    """systemd refuses `..`. The file itself is not resolved, since claw's files lie beside a symlink."""
    return Path(os.path.realpath(config.parent), config.name)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", _literal(text)) + '"'


def _literal(text: str) -> str:
    if UNWRITABLE.search(text):
        raise ConfigError(
            f"A systemd unit cannot hold {text!r}, which has a control character or is not UTF-8. "
            "Use a path without it."
        )
    return text.replace("%", "%%")
