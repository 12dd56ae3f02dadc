"""The one place that decides a turn's `SandboxPolicy`, from the settings, the workspace and the agent."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from claw.config.file import make_private_folder
from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.access import SandboxPolicy
from claw.core.turns import Workspace
from claw.system.sandbox.agent_homes import AgentHome, expand, home_of, real_paths
from claw.system.sandbox.hidden import default_paths, listed_paths
from claw.system.sandbox.protected import needed_to_commit, protected_in

# By variable, its folder in the project's cache. The user's own caches stay read-only, since a poisoned
# package there would later run outside the sandbox.
CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "POETRY_CACHE_DIR": "poetry",
    "CONDA_PKGS_DIRS": "conda",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go-modules",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "COMPOSER_CACHE_DIR": "composer",
    "PUB_CACHE": "pub",
}


class Subject(Struct, frozen=True):
    """Who runs in the sandbox: a profile's agent, or a plain command."""

    profile: Profile | None
    environ: Mapping[str, str]  # that it starts with


def has_policy(settings: Settings, workspace: Workspace, profile: Profile | None) -> bool:
    """Whether there is anything to enforce, beyond what the released settings say. It does no I/O."""
    return workspace.level != "full" and bool(settings.hide or _confines(workspace, profile))


def _confines(workspace: Workspace, profile: Profile | None) -> bool:
    return bool(workspace.access or profile is None or profile.sandbox)


def policy_for(
    settings: Settings,
    workspace: Workspace,
    subject: Subject,
    environ: Mapping[str, str],
    profiles: Sequence[Profile] = (),
) -> SandboxPolicy | None:
    """The policy as the disk is now, or None for no sandbox. `environ` is claw's own.

    It blocks, and makes the folders that a sandbox needs. Raises `TooManyHidden` or `OSError`.
    """
    if not has_policy(settings, workspace, subject.profile):
        return None
    home = home_of(subject.profile)
    folders = [_real(folder) for folder in (workspace.folder, *workspace.extra_folders)]
    hidden = _hidden_from(subject, home, settings, folders[0], environ, profiles)
    attachments = settings.paths.attachments / "in"
    needed = [*folders, _real(attachments), *real_paths(home.borrowed, subject.environ)]
    masks = SandboxPolicy(hidden=hidden)
    uncovered = [path for path in needed if path.exists() and path not in hidden and not masks.may_read(path)]
    if not _confines(workspace, subject.profile):
        return SandboxPolicy(hidden=hidden, read_only=tuple(uncovered))

    make_private_folder(attachments)  # a sandbox may not see a folder that is made after it
    writable = [_made(path) for path in real_paths(home.state, subject.environ)]
    protected = [expand(path, subject.environ) for path in home.settings]
    variables: dict[str, str] = {}
    if workspace.level != "read":
        temporary = {_real(Path(name)) for name in ("/tmp", subject.environ.get("TMPDIR") or "/tmp")}
        writable += [*folders, *sorted(filter(Path.is_dir, temporary))]
        protected += [path for folder in folders for path in protected_in(folder)]
    if workspace.level == "develop":
        cache = _made(cache_folder(folders[0], environ))
        writable += [cache, *filter(Path.is_dir, needed_to_commit(folders[0]))]
        variables = _cache_variables(cache, subject.environ)
    else:
        protected += [git for folder in folders if (git := folder / ".git").exists() and git not in folders]
    policy = SandboxPolicy(
        hidden=hidden,
        writable=tuple(dict.fromkeys(path for path in writable if path not in hidden)),
        read_only=tuple(path for path in uncovered if path not in writable),
        hosts=settings.allow_hosts if workspace.network else (),
        variables=variables,
    )
    return _protecting(policy, protected)


def cache_folder(project: Path, environ: Mapping[str, str]) -> Path:
    """Each project has its own, so that one project's packages never run in another."""
    digest = hashlib.sha256(bytes(project)).hexdigest()[:16]
    return _real(expand("$XDG_CACHE_HOME/claw/packages", environ)) / digest


def _hidden_from(
    subject: Subject,
    home: AgentHome,
    settings: Settings,
    project: Path,
    environ: Mapping[str, str],
    profiles: Sequence[Profile],
) -> tuple[Path, ...]:
    """All that `hide` lists, but for the agent's own sign-in, unless the user has named that."""
    hidden = default_paths(settings, environ, profiles)
    if hidden:
        hidden -= set(real_paths(home.sign_in, subject.environ))
        hidden |= set(filter(Path.exists, real_paths(home.hidden_from_commands, subject.environ)))
    return tuple(sorted(hidden | listed_paths(settings, project, environ)))


def _protecting(policy: SandboxPolicy, paths: Sequence[Path]) -> SandboxPolicy:
    """Make these read-only where they would be writable. So a link among them never uncovers anything."""
    absent: list[Path] = []
    for path in sorted(paths, key=lambda path: len(path.parts)):
        real = _real(path)
        if real.exists() and policy.may_write(real) and real not in (policy.writable or ()):
            policy = replace(policy, read_only=(*policy.read_only, real))
        places = {_real(path.parent) / path.name, real}
        absent += [place for place in sorted(places) if place.is_symlink() or not place.exists()]
    return replace(policy, absent=tuple(dict.fromkeys(filter(policy.may_write, absent))))


def _cache_variables(cache: Path, environ: Mapping[str, str]) -> dict[str, str]:
    variables = {name: str(cache / folder) for name, folder in CACHES.items()}
    # ~/.npmrc is hidden for its tokens, but many people also name a mirror there.
    with suppress(OSError):
        npmrc = expand("~/.npmrc", environ).read_text(errors="replace")
        mirror = re.search(r"^\s*registry\s*=\s*(https?://[^\s@]+)\s*$", npmrc, re.MULTILINE)
        if mirror and "npm_config_registry" not in map(str.lower, environ):
            variables["npm_config_registry"] = mirror[1]
    return variables


def _made(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
