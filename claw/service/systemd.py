"""The systemd user unit of one config file: its text, its environment file, and installing both.

The environment file holds what the service needs from the shell that installs it, such as API keys. Each
directive of the unit has its own rules for special characters.
"""

import getpass
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from platformdirs.unix import Unix

from claw.config.file import make_private_folder, replace_file
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.errors import ClawError, ConfigError

COMMAND_TIMEOUT = 120  # seconds; systemd itself gives up on a start after 90

_SIGNATURE = "# Written by `claw service install`"
HEADER = f"{_SIGNATURE}, which replaces it. Format 1."
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")  # surrogates stand for bytes that are not UTF-8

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

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_CARRIED = re.compile(
    r"(CLAW|OPENAI|AZURE_OPENAI|ANTHROPIC)_.+|.+_API_KEY|DM_APP_KEY|(?i:(https?|all|no)_proxy)"
    r"|LANG|LC_ALL|LC_CTYPE|TZ|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|HF_ENDPOINT"
)
_PATH_VARIABLES = (
    "CODEX_HOME",
    "CODEX_CA_CERTIFICATE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
)
_SET_BY_THE_UNIT = ("CLAW_UNIT", "PATH", "HOME")


class UserService:
    """The installed unit and its environment file. It never touches a file that claw did not write."""

    def __init__(self, paths: Paths) -> None:
        self.name = unit_name(paths)
        self.unit_file = Unix("systemd").user_config_path / "user" / self.name
        self.environment_file = paths.environment

    @property
    def installed(self) -> bool:
        return _read(self.unit_file).startswith(_SIGNATURE)

    def variables(self) -> dict[str, str]:
        """The environment that the unit gives claw. Empty if it is not installed."""
        if not self.installed:
            return {}
        of_unit = re.findall(
            rf'^Environment="({_NAME})=(.*)"$', _read(self.unit_file).replace("%%", "%"), re.M
        )
        saved = re.findall(rf'^({_NAME})="(.*)"$', _read(self.environment_file), re.M)
        return {name: re.sub(r"\\(.)", r"\1", value) for name, value in (*of_unit, *saved)}

    def folder(self) -> str:
        """The folder in which the unit starts claw. Empty if it is not installed."""
        found = re.search(r"^WorkingDirectory=(.*)$", _read(self.unit_file), re.M)
        return found[1].replace("%%", "%") if found and self.installed else ""

    def write(self, unit: str, variables: Mapping[str, str]) -> list[str]:
        """Write both files, and return the names of the variables that only the old one held."""
        texts = {self.environment_file: _environment_text(variables), self.unit_file: unit}
        for file in texts:
            if (old := _read(file)) and not old.startswith(_SIGNATURE):
                raise ClawError(f"{file} exists, and claw did not write it. Move it away, then try again.")
        dropped = [name for name in _names_in(_read(self.environment_file)) if name not in variables]
        for file, text in texts.items():
            with _explained(file):
                make_private_folder(file.parent)
                replace_file(file, text.encode())
        return dropped

    def enable(self) -> None:
        """From now on, start it with the user's systemd."""
        cure = (
            f"{self.unit_file} is written, but not enabled. Try again from a login of your own, not through "
            "su or sudo. Where there is no systemd, use `claw start --daemon`."
        )
        _systemctl("daemon-reload", cure=cure)
        _systemctl("enable", self.name, cure=cure)

    def start(self) -> None:
        """Enable it, and start it now, afresh if it runs."""
        self.enable()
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
                if _read(file).startswith(_SIGNATURE):
                    with _explained(file):
                        file.unlink()
        if installed:
            _systemctl("daemon-reload", cure=cure)
        return installed


def is_available() -> bool:
    """Whether this user has a systemd that can be reached from here."""
    try:
        _run("systemctl", "--user", "show-environment")
    except ClawError:
        return False
    return True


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
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=COMMAND_TIMEOUT
        )
    except OSError as error:
        raise ClawError(f"Cannot run {command[0]}: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise ClawError(f"`{shown}` did not end within {COMMAND_TIMEOUT} seconds.") from None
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


def unit_name(paths: Paths) -> str:
    """The unit's name: one for each config file, however its folder is spelled."""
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
    if _UNWRITABLE.search(text):
        raise ConfigError(
            f"A systemd unit cannot hold {text!r}, which has a control character or is not UTF-8. "
            "Use a path without it."
        )
    return text.replace("%", "%%")


def carried_variables(environ: Mapping[str, str], extra: Collection[str] = ()) -> dict[str, str]:
    """What the service gets: claw's settings, proxies, the agents' keys and homes, and the `extra` names."""
    for name in extra:
        if not (re.fullmatch(_NAME, name) and environ.get(name)):
            raise ConfigError(
                f"--env takes the bare name of a variable that is set. Export {name.partition('=')[0]} first."
            )
    named = {*extra, *_PATH_VARIABLES, *_provider_keys(environ)}
    return {
        name: str(Path(value.strip()).absolute()) if _may_be_relative(name, value) else value
        for name, value in sorted(environ.items())
        if value and re.fullmatch(_NAME, name) and name not in _SET_BY_THE_UNIT
        if name in named or _CARRIED.fullmatch(name)
    }


def needed_by_agents(settings: Settings, environ: Mapping[str, str]) -> list[str]:
    """The variables that are set, of each `apiKeyEnv` and the enabled profiles' `inherit_env`."""
    names = [
        name for profile in ProfileFile(settings.profiles_file).enabled() for name in profile.inherit_env
    ]
    names += settings.key_variables
    return [name for name in names if re.fullmatch(_NAME, name) and environ.get(name)]


def left_behind(
    old: Mapping[str, str], new: Mapping[str, str], extra: Collection[str] = ()
) -> dict[str, str]:
    """The carried variables of `old` that `new` says nothing about, in either letter case."""
    named = {name.upper() for name in new}
    return {name: old[name] for name in carried_variables(old, extra) if name.upper() not in named}


def _environment_text(variables: Mapping[str, str]) -> str:
    lines = [HEADER]
    for name, value in variables.items():
        value = value.strip()  # the CR of a variable that came from a CRLF file
        if _UNWRITABLE.search(value.replace("\t", "")):
            raise ConfigError(f"{name} holds a control character or is not UTF-8. Correct it, or unset it.")
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", value)
        lines.append(f'{name}="{escaped}"')
    return "\n".join(lines) + "\n"


def _names_in(text: str) -> list[str]:
    return re.findall(rf"^({_NAME})=", text, re.MULTILINE)


def _may_be_relative(name: str, value: str) -> bool:
    """Whether it is a path that may be relative to the current folder, which the service does not share."""
    return not value.strip().startswith(("/", "~")) and (
        name in _PATH_VARIABLES or (name == "CLAW_CODEX_BIN" and os.sep in value)
    )


def _provider_keys(environ: Mapping[str, str]) -> list[str]:
    """The variables that Codex's own model providers take their keys from."""
    import tomllib  # here, since a running claw imports this module too

    home = Path(environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        providers = tomllib.loads((home / "config.toml").read_text("utf-8-sig"))["model_providers"]
        return [str(provider["env_key"]) for provider in providers.values() if "env_key" in provider]
    except (OSError, ValueError, KeyError, AttributeError, TypeError):  # Codex reports a broken file itself
        return []
