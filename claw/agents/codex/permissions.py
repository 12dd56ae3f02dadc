"""A `SandboxPolicy` as a Codex permission profile. Only `prepare_profile` reads the disk."""

import ipaddress
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from claw.core.access import SandboxPolicy, lists_host
from claw.core.turns import AgentError, Failure, Workspace
from claw.system.sandbox.disk import GUARDED_BY_CODEX, is_placeholder, real

PROFILE_PREFIX = "claw-"
MAX_DENIED = 2000  # paths; each is a mount in the sandbox of every command

_GLOB = re.compile(r"[*?\[\]]")

# A command that the user's rules always allow leaves the sandbox, unless some path is denied. Root needs one
# that exists: Codex would make and remove a placeholder, and commands that overlap would race for it.
_EXISTING = os.path.realpath(Path(__file__).with_name("always_denied.txt"))
ALWAYS_DENIED = _EXISTING if os.geteuid() == 0 and not _GLOB.search(_EXISTING) else "/claw-denies-this-path"


class PermissionProfile(Struct, frozen=True, kw_only=True):
    """What Codex is told of a policy. A thread keeps its profile for as long as it is loaded."""

    folder: Path
    only_hides: bool
    denied: tuple[Path, ...]
    writable: tuple[Path, ...]
    pinned: tuple[Path, ...]  # named as writable too, which keeps them from being renamed
    read_only: tuple[Path, ...]
    hosts: tuple[str, ...] | None  # None is the whole network
    variables: Mapping[str, str]

    @property
    def uses_proxy(self) -> bool:
        """Without its proxy, Codex ignores the hosts and leaves Unix sockets open."""
        return not self.only_hides and self.hosts != ()


def new_profile_name() -> str:
    """Codex merges profiles of the same name, so a project's config must not be able to guess it."""
    return PROFILE_PREFIX + secrets.token_hex(8)


def prepare_profile(
    policy: SandboxPolicy, workspace: Workspace, program: Path, environ: Mapping[str, str]
) -> PermissionProfile:
    """The profile for the Codex at `program`, as the disk is now. It blocks, and raises `AgentError`."""
    folders = [real(folder) for folder in (workspace.folder, *workspace.extra_folders)]
    temporary = [real(Path(name)) for name in ("/tmp", environ.get("TMPDIR", "")) if name.startswith("/")]
    resolved = replace(workspace, folder=folders[0], extra_folders=(*folders[1:], *temporary))
    hidden = tuple(path for path in policy.hidden if not is_placeholder(path))
    return profile_for(replace(policy, hidden=hidden), resolved, _installation(real(program)), _entries)


def profile_for(
    policy: SandboxPolicy, workspace: Workspace, installation: Path, entries: Callable[[Path], Sequence[Path]]
) -> PermissionProfile:
    """`workspace` has real paths, and the temporary folders among its extra ones. `entries` lists a folder.

    Codex runs itself inside its sandbox, so its `installation` is never denied.
    """
    only_hides, hosts = policy.only_hides, policy.hosts
    needed = [*policy.read_only, *(policy.writable or ()), installation]
    hidden = [path for path in policy.hidden if not path.is_relative_to(installation)]
    denied = _outermost(each for path in hidden for each in _around(path, needed, hidden, entries))
    if len(denied) > MAX_DENIED:
        raise _unfit("a hidden folder that holds the project or Codex has too many entries; hide less of it")
    if only_hides:
        folders = (workspace.folder, *workspace.extra_folders) if workspace.sandbox != "read-only" else ()
        policy = SandboxPolicy(writable=folders)
        hosts = None if workspace.network else ()
    policy = replace(policy, hidden=denied, absent=())
    writable = tuple(path for path in dict.fromkeys(policy.writable or ()) if policy.may_write(path))
    guarded = {folder / name for folder in writable for name in GUARDED_BY_CODEX}
    # Codex creates these for as long as a command runs. That must not pass for a change of the policy.
    automatic = {path for path in guarded if path.name in (".git", ".codex")}
    read_only = [path for path in policy.read_only if policy.may_write(path.parent) and path not in automatic]
    # Naming a guarded folder would open it.
    closed = [path for path in guarded if path not in writable]
    policy = replace(policy, absent=tuple(closed))
    # A pattern masks only the files in a folder, so those must not be moved out of it.
    patterns = [path for path in denied if _is_glob(path) and policy.may_write(path.parent) and entries(path)]
    return PermissionProfile(
        folder=workspace.folder,
        only_hides=only_hides,
        denied=denied,
        writable=writable,
        pinned=(*_pinned(policy, () if only_hides else writable), *patterns),
        read_only=tuple(read_only),
        hosts=hosts,
        variables=policy.variables,
    )


def profile_table(profile: PermissionProfile) -> dict[str, object]:
    """The profile as an entry of Codex's `permissions`. Raises `AgentError` if Codex cannot express it."""
    writable = (*profile.writable, *profile.pinned)
    access = dict.fromkeys(writable, "write") | dict.fromkeys(profile.read_only, "read")
    files: dict[str, object] = {str(path): mode for path, mode in access.items() if not _is_glob(path)}
    table: dict[str, object] = {"network": _network(profile)}
    # Codex takes a name such as `app/[id]` for a pattern, and accepts none here. But a root is a plain path.
    if any(map(_is_glob, access)):
        roots = [path for path in writable if _is_glob(path)]
        table["workspace_roots"] = dict.fromkeys(map(str, roots), True)
        names = [_name_in_root(path, profile, roots) for path in profile.read_only if _is_glob(path)]
        files[":workspace_roots"] = {".": "write", **dict.fromkeys(names, "read")}
    return table | {"filesystem": {**files, **_reading(profile)}}


def reading_table(profile: PermissionProfile) -> dict[str, object]:
    """A profile with the same denials that writes nothing. Threads are loaded under it."""
    has_network = profile.only_hides and profile.hosts is None and not profile.writable
    return {"filesystem": _reading(profile), "network": {"enabled": has_network}}


def settings_beside(profile: PermissionProfile, own_hosts: Iterable[str] = ()) -> dict[str, object]:
    """The other settings that the profile needs. `own_hosts` are those in the user's own proxy settings."""
    if profile.only_hides:
        return {}
    proxy: dict[str, object] = {"enabled": profile.uses_proxy}
    if profile.uses_proxy:
        proxy |= {
            "allow_local_binding": _has_own_loopback(profile),
            "dangerously_allow_all_unix_sockets": False,
        }
    if profile.hosts:  # Codex adds the user's list to the profile's, and only a denial takes an entry away
        proxy["domains"] = {host: "deny" for host in own_hosts if not lists_host(profile.hosts, host)}
    return {
        "features": {"network_proxy": proxy},
        "shell_environment_policy": {"set": dict(profile.variables)},
    }


def distrusting(*folders: Path) -> dict[str, object]:
    """The setting that makes Codex ignore the `.codex` folders in and above these. It is never saved."""
    places = (place for folder in folders for place in (folder, *folder.parents))
    return {"projects": {str(place): {"trust_level": "untrusted"} for place in places}}


def _reading(profile: PermissionProfile) -> dict[str, object]:
    denied = [ALWAYS_DENIED] if all(map(_is_glob, profile.denied)) else []
    for path in profile.denied:
        pattern = re.sub(r"[*?\[\]{}]", r"[\g<0>]", str(path))
        denied += (
            [pattern, f"{pattern}/**"] if _is_glob(path) else [str(path)]
        )  # a pattern matches only files
    return {":root": "read", **dict.fromkeys(denied, "deny")}


def _network(profile: PermissionProfile) -> dict[str, object]:
    if not profile.uses_proxy:
        return {"enabled": profile.hosts is None}
    domains = dict.fromkeys(profile.hosts or ("*",), "allow")
    return {"enabled": True, "domains": domains, "allow_local_binding": _has_own_loopback(profile)}


def _has_own_loopback(profile: PermissionProfile) -> bool:
    """If it has, commands skip the proxy for local addresses. So a listed one could not be reached."""
    return not any(map(_is_local, profile.hosts or ()))


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_private
    return host == "localhost"


def _around(
    path: Path, needed: Sequence[Path], hidden: Sequence[Path], entries: Callable[[Path], Sequence[Path]]
) -> Iterator[Path]:
    """Codex cannot read inside a denied folder. So of one that holds a needed path, the rest is denied."""
    if path in needed and path not in hidden:
        return
    if not any(each != path and each.is_relative_to(path) for each in needed):
        yield path
        return
    for entry in entries(path):
        yield from _around(entry, needed, hidden, entries)


def _outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Codex's sandbox cannot start with one denied path inside another."""
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return tuple(kept)


def _pinned(policy: SandboxPolicy, writable: Sequence[Path]) -> tuple[Path, ...]:
    """Folders that could be renamed, to free a protected path or swap a `writable` one for a link."""
    around = {
        folder for path in (*policy.hidden, *policy.read_only, *writable) for folder in path.parents[:-1]
    }
    unnamed = sorted(around.difference(policy.writable or ()))
    return tuple(folder for folder in unnamed if policy.may_write(folder))


def _name_in_root(path: Path, profile: PermissionProfile, roots: Sequence[Path]) -> str:
    names = (path.relative_to(root) for root in (profile.folder, *roots) if path.is_relative_to(root))
    if name := next((name for name in names if not _is_glob(name)), None):
        return str(name)
    raise _unfit(f"Codex cannot protect {path}; rename it without *, ?, [ or ]")


def _is_glob(path: Path) -> bool:
    return bool(_GLOB.search(str(path)))


def _unfit(problem: str) -> AgentError:
    return AgentError(Failure.CANNOT_START, f"its sandbox could not be prepared: {problem}")


def _installation(program: Path) -> Path:
    """npm's launcher and the binary that it starts are two packages of one scope."""
    if scope := next((folder for folder in reversed(program.parents) if folder.name == "@openai"), None):
        return scope
    package = program.parent.parent
    return package if (package / "codex-package.json").exists() else program


def _entries(folder: Path) -> list[Path]:
    """Without the symlinks, which Codex cannot deny. What one leads to is judged by its own path."""
    try:
        return [entry for entry in folder.iterdir() if not entry.is_symlink()]
    except (NotADirectoryError, FileNotFoundError):
        return []
    except OSError as error:
        raise _unfit(str(error)) from None
