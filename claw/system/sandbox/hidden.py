"""What the `hide` setting stands for on this machine. Every function here reads the disk."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from pathlib import Path

from claw.config.paths import PROFILES_NAME, Paths
from claw.config.profiles import Profile
from claw.config.settings import DEFAULT_HIDDEN, Settings
from claw.system.sandbox.agent_homes import HOMES, expand, home_of
from claw.system.sandbox.disk import is_ours, real, to_cover
from claw.system.sandbox.git import checkouts_around

MAX_HIDDEN = 1000  # paths; each is a mount in every sandbox


def _in_config(*names: str) -> tuple[str, ...]:
    return tuple(f"$XDG_CONFIG_HOME/{name}" for name in names)


CREDENTIALS = {
    "SSH and GPG keys": ("~/.ssh", "~/.gnupg", *_in_config("sops/age")),
    "Passwords": (
        *("~/.password-store", "$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "~/Library/Keychains"),
        *("~/.1password", "~/.netrc", "~/.authinfo", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf"),
        *("~/.vault-token", "~/.pki", "$XDG_DATA_HOME/python_keyring", *_in_config("op", "Bitwarden CLI")),
    ),
    "Git hosts": ("~/.git-credentials", *_in_config("git/credentials", "gh", "hub", "glab-cli")),
    "Clouds": (
        *("~/.aws", "~/.azure", "~/.kube", "~/.oci", "~/.aliyun", "~/.tccli", "~/.s3cfg", "~/.boto"),
        *("~/.ossutilconfig", "~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json"),
        *("~/.databrickscfg", "~/.cloudflared", "~/.fly/config.yml", "$XDG_DATA_HOME/com.vercel.cli"),
        *_in_config("gcloud", "rclone", "doctl", "hcloud", "netlify", ".wrangler/config"),
    ),
    "Registries": (
        *("~/.docker", "~/.npmrc", "~/.yarnrc.yml", "~/.pypirc", "~/.gem/credentials"),
        *("$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials", "$XDG_DATA_HOME/uv/credentials"),
        *("~/.m2/settings.xml", "~/.m2/settings-security.xml", "~/.gradle/gradle.properties"),
        *("$XDG_CACHE_HOME/huggingface/token", "$XDG_CACHE_HOME/huggingface/stored_tokens"),
        *("~/.composer/auth.json", "~/.kaggle"),
        *_in_config("containers/auth.json", "helm/registry", "pypoetry/auth.toml", "composer/auth.json"),
    ),
    "Other agents": _in_config("github-copilot"),  # that `HOMES` does not list
    "Browsers and mail": (
        *("~/.mozilla", "~/.librewolf", "~/.thunderbird", "~/snap/firefox", "~/snap/chromium", "~/.var/app"),
        *_in_config("mozilla", "google-chrome", "chromium", "microsoft-edge"),
        *_in_config("BraveSoftware", "vivaldi", "opera"),
        *(f"~/Library/Application Support/{name}" for name in ("Google/Chrome", "Firefox", "Microsoft Edge")),
        *("~/Library/Application Support/BraveSoftware", "~/Library/Safari", "~/Library/Cookies"),
    ),
}
# Dotfile managers link the files in these to a repository, where they must be hidden too.
_OFTEN_LINKED = ("~/.ssh", "~/.gnupg", "~/.aws", "~/.kube", "~/.docker", "$XDG_CONFIG_HOME/gh")
# Each of these moves one of those stores.
STORE_VARIABLES = (
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "NETRC", "PGPASSFILE", "GH_CONFIG_DIR", "DOCKER_CONFIG"),
    *("KUBECONFIG", "AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG"),
)
# Each gives what a key gives, or runs commands outside the sandbox. An access level shuts out all sockets.
_SOCKETS = ("/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")
_IN_RUNTIME_DIR = ("bus", "systemd", "gnupg", "keyring", "docker.sock", "podman", "containers/auth.json")

_USUAL = (
    *(path for paths in CREDENTIALS.values() for path in paths),
    *(path for home in HOMES.values() for path in home.sign_in),
)
_PLACE_VARIABLES = ("HOME", *sorted({path[1:].partition("/")[0] for path in _USUAL if path.startswith("$")}))


class TooManyHidden(Exception):
    """`hide` matches more than `MAX_HIDDEN` paths. The text says so, with the cure."""


def hidden_paths(
    settings: Settings, folder: Path, environ: Mapping[str, str], profiles: Sequence[Profile] = ()
) -> set[Path]:
    """The real paths that exist, and that `hide` lists for a project. Raises `TooManyHidden`.

    `folder` is the project's own, or its place in a worktree. `environ` is claw's. The `profiles` tell of
    agents whose homes are not in the usual places.
    """
    listed = listed_by_name(settings, folder, environ)
    return {*listed.values(), *default_paths(settings, environ, profiles)}


def default_paths(settings: Settings, environ: Mapping[str, str], profiles: Sequence[Profile]) -> set[Path]:
    """Those that the entry "default" stands for, or none if `hide` lacks it."""
    return set(default_by_name(settings, environ, profiles).values())


def listed_by_name(settings: Settings, folder: Path, environ: Mapping[str, str]) -> dict[Path, Path]:
    """For each path that the other entries of `hide` match, the real path to hide. Raises `TooManyHidden`."""
    found: dict[Path, Path] = {}
    for root, pattern in dict.fromkeys(_rooted(settings, real(folder), environ)):
        found |= _existing([root / pattern])  # a name may have brackets in it
        if glob.has_magic(pattern):
            found |= _existing(islice(_matches(root, Path(pattern).parts), MAX_HIDDEN + 1))
        if len(found) > MAX_HIDDEN:
            raise TooManyHidden(f"hide matches over {MAX_HIDDEN} paths; list their folders instead")
    return found


def _rooted(settings: Settings, folder: Path, environ: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    """Each listed pattern, with each folder that it starts at."""
    relative: list[str] = []
    projects = (project.workspace.folder for project in settings.all_projects)
    owners = [
        real(each)
        for each in (projects if settings.hide != (DEFAULT_HIDDEN,) else ())
        if folder == real(each) or folder.is_relative_to(real(settings.paths.worktrees_of(each)))
    ]
    for entry in settings.hide:
        if entry.startswith("~/"):
            yield expand("~", environ), entry[2:].lstrip("/")
        elif entry.startswith("/"):
            yield folder, entry
        elif entry != DEFAULT_HIDDEN:
            relative.append(entry)
        if entry[0] in "~/":  # one that lies in a project has a twin in each of its worktrees
            whole = expand("~", environ) / entry[2:].lstrip("/") if entry[0] == "~" else Path(entry)
            named = (whole, real(whole.parent) / whole.name)
            relative += (
                str(each.relative_to(own)) for own in owners for each in named if own in each.parents
            )
    for place, within in _places_of_project(settings, folder).items() if relative else ():
        # What lies beside a worktree is another branch, and no copy of what lies beside the project.
        inside = (each for each in relative if Path(os.path.normpath(place / each)).is_relative_to(within))
        yield from ((place, entry) for entry in inside)


def _places_of_project(settings: Settings, folder: Path) -> dict[Path, Path]:
    """The folders in which the project is checked out, each with its worktree, or else with /."""
    places = {folder: Path("/")}
    for project in settings.all_projects:
        named = project.workspace.folder
        own, worktrees = real(named), real(settings.paths.worktrees_of(named))
        if folder != own and not folder.is_relative_to(worktrees):
            continue
        places[own] = Path("/")
        # A turn may have made a repository of a subfolder, so the innermost need not be the right one.
        subfolders = [own.relative_to(top) for top in checkouts_around(own)] or [Path()]
        for worktree in map(Path, _entries(worktrees) or ()):
            places |= {worktree / subfolder: worktree for subfolder in subfolders}
    return places


def default_by_name(
    settings: Settings, environ: Mapping[str, str], profiles: Sequence[Profile]
) -> dict[Path, Path]:
    """For each path that the entry "default" stands for, the real path to hide."""
    if DEFAULT_HIDDEN not in settings.hide:
        return {}
    # A variable moves a store, but an older one may still lie in the usual place.
    paths = set(_usual_paths({"HOME": environ.get("HOME", "")}) | _usual_paths(environ))
    for profile in profiles:
        theirs = {**environ, **profile.env}
        paths |= _usual_paths(theirs) | {expand(path, theirs) for path in home_of(profile).sign_in}
    # A claw that was given another config file still hides the tokens in the usual one.
    usual = Paths(expand(f"$XDG_CONFIG_HOME/codex/{Paths.beside().config.name}", environ))
    own = [file for each in {settings.paths, usual} for file in own_files(each)]
    linked = [file for folder in _OFTEN_LINKED for file in _links_to_files(expand(folder, environ))]
    found = _existing([*paths, *own, *linked, *moved_stores(STORE_VARIABLES, environ)])
    return found | {path: path for path in _existing(_sockets(environ)).values()}  # whose links come and go


def moved_stores(variables: Iterable[str], environ: Mapping[str, str]) -> list[Path]:
    """Where those of these variables point that are among `STORE_VARIABLES`."""
    values = (environ.get(name, "") for name in variables if name in STORE_VARIABLES)
    paths = (Path(each) for value in values for each in value.split(os.pathsep) if each.startswith("/"))
    return [path for path in paths if not expand("~", environ).is_relative_to(path)]


def own_files(paths: Paths) -> Iterator[Path]:
    """claw's files that hold secrets or people's words, with their side files, drafts and backups.

    The checkpoints are one folder.
    """
    yield paths.checkpoints
    named = {paths.config, paths.store, paths.log, paths.environment, paths.profiles}
    named.add(paths.config.with_name(PROFILES_NAME))
    yield from named
    files = named | {real(path) for path in named if os.path.islink(path)}  # noqa: PTH114 - it never raises
    for folder in {file.parent for file in files}:
        forms = "|".join(
            rf"{re.escape(file.name)}|\.{re.escape(file.name)}\.|{re.escape(file.stem)}\.\d{{4}}-.*\.log$"
            for file in files
            if file.parent == folder
        )
        with suppress(OSError), os.scandir(folder) as entries:
            yield from [Path(each) for each in entries if re.match(forms, each.name) and not each.is_dir()]


def _usual_paths(environ: Mapping[str, str]) -> frozenset[Path]:
    return _expand_usual(tuple((name, environ[name]) for name in _PLACE_VARIABLES if name in environ))


@lru_cache(maxsize=16)
def _expand_usual(variables: tuple[tuple[str, str], ...]) -> frozenset[Path]:
    """Making these paths costs more than looking for them, and it would be done before every turn."""
    environ = dict(variables)
    return frozenset(expand(path, environ) for path in _USUAL)


def _links_to_files(folder: Path) -> list[Path]:
    links = (Path(each) for each in islice(_entries(folder) or (), MAX_HIDDEN) if each.is_symlink())
    return list(filter(os.path.isfile, links))


def _sockets(environ: Mapping[str, str]) -> list[Path]:
    runtime = Path(environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    named = [*_SOCKETS, *filter(None, [environ.get("SSH_AUTH_SOCK")])]
    return [*map(Path, named), *(runtime / name for name in _IN_RUNTIME_DIR)]


def _matches(root: Path, parts: Sequence[str]) -> Iterator[Path]:
    """What a pattern matches, and each folder of the user's that is closed, and so may hold a match.

    `**` follows no symlink. There is no recursion, since a project can nest folders to any depth.
    """
    waiting = [(root, 0)]
    while waiting:
        path, done = waiting.pop()
        if parts[done:] in ((), ("**",)):
            yield path
        elif not glob.has_magic(part := parts[done]):
            waiting.append((path / part, done + 1))
        elif (entries := _entries(path)) is None:
            yield path
        elif part == "**":
            waiting.append((path, done + 1))
            waiting += [(path / each.name, done) for each in entries if each.is_dir(follow_symlinks=False)]
        else:
            waiting += [(path / each.name, done + 1) for each in entries if fnmatchcase(each.name, part)]


def _entries(folder: Path) -> list[os.DirEntry[str]] | None:
    """None if it is closed, and a turn could open it."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except PermissionError:
        return None if is_ours(folder) or not os.access(folder, os.F_OK) else []
    except OSError:
        return []


def _existing(paths: Iterable[Path]) -> dict[Path, Path]:
    """A sandbox masks what a link leads to, since the link is only one of its names.

    No mount can hide / or a device such as /dev/null, which people link files to in order to keep them empty.
    """
    covered = ((path, to_cover(path)) for path in paths)
    return {path: each for path, each in covered if each and each.name and not each.is_char_device()}
