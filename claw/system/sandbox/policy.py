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
from claw.config.settings import DEFAULT_HIDDEN, Settings
from claw.core.access import SandboxPolicy
from claw.core.turns import Workspace
from claw.system.sandbox.agent_homes import AgentHome, expand, home_of, make_home, real_paths
from claw.system.sandbox.disk import links_to, read_text, real, to_cover
from claw.system.sandbox.git import git_folders, is_redirection, make_guarded_folders
from claw.system.sandbox.hidden import default_by_name, listed_by_name, moved_stores
from claw.system.sandbox.model_hosts import cloud_logins
from claw.system.sandbox.protected import protected_in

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
    folders = [real(folder) for folder in (workspace.folder, *workspace.extra_folders)]
    if _confines(workspace, subject.profile) or os.access(settings.paths.config.parent, os.F_OK):
        with suppress(OSError):  # then no checkpoint can be put there either
            make_private_folder(settings.paths.checkpoints)  # only what exists can be hidden
    by_name = _hidden_from(subject, home, settings, folders[0], environ, profiles)
    hidden = tuple(sorted(set(by_name.values())))
    masks, attachments = SandboxPolicy(hidden=hidden), settings.paths.attachments / "in"
    if _confines(workspace, subject.profile) or not masks.may_read(real(attachments)):
        make_private_folder(attachments)  # a sandbox may not see a folder that is made after it
    needed = [
        *folders,
        *_unless_links(attachments, [expand(each, subject.environ) for each in home.borrowed]),
    ]
    uncovered = [path for path in needed if not masks.may_read(path) and path not in hidden and path.exists()]
    if not _confines(workspace, subject.profile):
        return SandboxPolicy(hidden=hidden, read_only=tuple(uncovered))

    if subject.profile:
        make_home(subject.profile, subject.environ)
    writable = [_made(path) for path in real_paths(home.state, subject.environ)]
    protected = [expand(path, subject.environ) for path in home.settings]
    variables: dict[str, str] = {}
    if workspace.level != "read":
        temporary = {real(name) for name in ("/tmp", subject.environ.get("TMPDIR", "")) if name[:1] == "/"}
        # A temporary folder may be anywhere, and is no reason to uncover anything.
        writable += [*folders, *sorted(each for each in temporary if each.is_dir() and masks.may_read(each))]
        for folder in folders:
            make_guarded_folders(folder)
            protected += protected_in(folder, environ)
    # Even one that lies in /tmp. Only a `.git` that is itself among the folders stays writable.
    protected += [path for folder in folders for path in git_folders(folder)]
    if workspace.level == "develop":
        writable.append(cache := _made(cache_folder(folders[0], environ)))
        variables = _cache_variables(cache, subject.environ)
    policy = SandboxPolicy(
        hidden=hidden,
        writable=tuple(dict.fromkeys(path for path in writable if path not in hidden)),
        read_only=tuple(path for path in uncovered if path not in writable),
        private=tuple(filter(Path.is_dir, real_paths(home.private, subject.environ))),
        hosts=settings.allow_hosts if workspace.network else (),
        variables=variables,
    )
    return _protecting(policy, protected, [name for name, path in by_name.items() if name != path])


def cache_folder(project: Path, environ: Mapping[str, str]) -> Path:
    """Each project has its own, so that one project's packages never run in another."""
    digest = hashlib.sha256(bytes(project)).hexdigest()[:16]
    return real(expand("$XDG_CACHE_HOME/claw/packages", environ)) / digest


def _hidden_from(
    subject: Subject,
    home: AgentHome,
    settings: Settings,
    project: Path,
    environ: Mapping[str, str],
    profiles: Sequence[Profile],
) -> dict[Path, Path]:
    """By name, the real paths that `hide` lists. The defaults leave out the agent's own sign-in."""
    hidden = default_by_name(settings, environ, profiles)
    if DEFAULT_HIDDEN in settings.hide:
        given = (*subject.profile.inherit_env, *subject.profile.env) if subject.profile else ()
        sign_in = (*home.sign_in, *cloud_logins(subject.profile, subject.environ))
        own = {*real_paths(sign_in, subject.environ), *map(real, moved_stores(given, subject.environ))}
        hidden = {name: path for name, path in hidden.items() if path not in own}
        named = (expand(path, subject.environ) for path in home.hidden_from_commands)
        hidden |= {name: path for name in named if (path := to_cover(name))}
    return hidden | listed_by_name(settings, project, environ)


def _unless_links(attachments: Path, borrowed: Sequence[Path]) -> list[Path]:
    """The real paths of those that are no links. A turn may have made one, to have a secret uncovered."""
    paths = [real(attachments.parents[1]).joinpath(*attachments.parts[-2:])]
    paths += [real(path.parent) / path.name for path in borrowed]
    return [path for path in paths if real(path) == path]


def _protecting(policy: SandboxPolicy, paths: Sequence[Path], links: Sequence[Path]) -> SandboxPolicy:
    """Make these `paths` read-only where they would be writable. So a link among them uncovers nothing.

    The links on the way to them must stay as they are, and so must those on the way to `links`.
    """
    absent = [link for path in links for link in links_to(path)]
    for path in sorted(dict.fromkeys(paths), key=lambda path: len(path.parts)):
        if (target := real(path)) != path:
            absent += links_to(path)
        if (covered := to_cover(target)) is None or is_redirection(path):  # an earlier turn left that
            absent.append(target)
        elif policy.may_write(covered) and covered not in (policy.writable or ()):
            policy = replace(policy, read_only=(*policy.read_only, covered))
    return replace(policy, absent=tuple(filter(policy.may_write, dict.fromkeys(absent))))


def _cache_variables(cache: Path, environ: Mapping[str, str]) -> dict[str, str]:
    variables = {name: str(cache / folder) for name, folder in CACHES.items()}
    # ~/.npmrc is hidden for its tokens, but many people also name a mirror there.
    npmrc = read_text(expand("~/.npmrc", environ))
    mirror = re.search(r"^[ \t]*registry[ \t]*=[ \t]*(https?://[^\s@]+)[ \t\r]*$", npmrc, re.MULTILINE)
    if mirror and "npm_config_registry" not in map(str.lower, environ):
        variables["npm_config_registry"] = mirror[1]
    return variables


def _made(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
