"""What the `hide` setting stands for on this machine. Every function here reads the disk."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from claw.config.paths import PROFILES_NAME, Paths
from claw.config.profiles import Profile
from claw.config.settings import DEFAULT_HIDDEN, Settings
from claw.system.sandbox.agent_homes import HOMES, expand, home_of

MAX_HIDDEN = 1000  # paths; each is a mount in every sandbox

CREDENTIALS = {
    "SSH and GPG keys": ("~/.ssh", "~/.gnupg"),
    "Passwords": (
        *("~/.password-store", "$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "~/Library/Keychains"),
        *("~/.1password", "$XDG_CONFIG_HOME/op", "~/.netrc", "~/.pgpass", "~/.my.cnf", "~/.vault-token"),
    ),
    "Git hosts": (
        *("~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials"),
        *("$XDG_CONFIG_HOME/gh", "$XDG_CONFIG_HOME/glab-cli"),
    ),
    "Clouds": (
        *("~/.aws", "~/.azure", "$XDG_CONFIG_HOME/gcloud", "~/.kube", "~/.oci", "~/.aliyun", "~/.tccli"),
        *("~/.terraform.d/credentials.tfrc.json", "$XDG_CONFIG_HOME/rclone", "$XDG_CONFIG_HOME/doctl"),
    ),
    "Registries": (
        *("~/.docker", "$XDG_CONFIG_HOME/containers/auth.json", "~/.npmrc", "~/.yarnrc.yml", "~/.pypirc"),
        *("$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials", "~/.gem/credentials"),
        *("~/.m2/settings.xml", "~/.gradle/gradle.properties", "$XDG_CACHE_HOME/huggingface/token"),
    ),
    "Browsers": (
        *("~/.mozilla", "$XDG_CONFIG_HOME/mozilla", "~/snap/firefox", "~/snap/chromium", "~/.var/app"),
        *(f"$XDG_CONFIG_HOME/{name}" for name in ("google-chrome", "chromium", "microsoft-edge")),
        *(f"$XDG_CONFIG_HOME/{name}" for name in ("BraveSoftware", "vivaldi", "opera")),
        *(f"~/Library/Application Support/{name}" for name in ("Google/Chrome", "Firefox", "Microsoft Edge")),
        *("~/Library/Application Support/BraveSoftware", "~/Library/Safari", "~/Library/Cookies"),
    ),
}
# Each gives what a key gives, or runs commands outside the sandbox. An access level shuts out all sockets.
_SOCKETS = ("/var/run/docker.sock",)
_IN_RUNTIME_DIR = ("bus", "systemd", "gnupg", "keyring", "docker.sock", "podman", "containers/auth.json")


class TooManyHidden(Exception):
    """`hide` matches more than `MAX_HIDDEN` paths. The text says so, with the cure."""


def hidden_paths(
    settings: Settings, folder: Path, environ: Mapping[str, str], profiles: Sequence[Profile] = ()
) -> set[Path]:
    """The real paths that exist, and that `hide` lists for a project. Raises `TooManyHidden`.

    `environ` is claw's. The `profiles` tell of agents whose homes are not in the usual places.
    """
    return listed_paths(settings, folder, environ) | default_paths(settings, environ, profiles)


def listed_paths(settings: Settings, folder: Path, environ: Mapping[str, str]) -> set[Path]:
    """Those that the user has named, as against the defaults. Raises `TooManyHidden`."""
    found: set[Path] = set()
    for entry in settings.hide:
        if entry != DEFAULT_HIDDEN:
            root, pattern = (expand("~", environ), entry[2:]) if entry.startswith("~/") else (folder, entry)
            found |= _existing([root / pattern, *islice(_matches(root, pattern), MAX_HIDDEN + 1)])
        if len(found) > MAX_HIDDEN:
            raise TooManyHidden(f"hide matches over {MAX_HIDDEN} paths; list their folders instead")
    return found


def default_paths(settings: Settings, environ: Mapping[str, str], profiles: Sequence[Profile]) -> set[Path]:
    """Those that the entry "default" stands for, or none if `hide` lacks it."""
    if DEFAULT_HIDDEN not in settings.hide:
        return set()
    usual = [path for paths in CREDENTIALS.values() for path in paths]
    usual += [path for home in HOMES.values() for path in home.sign_in]
    # A variable moves a store, but an older one may still lie in the usual place.
    environs = [{"HOME": environ.get("HOME", "")}, environ, *({**environ, **each.env} for each in profiles)]
    paths = {expand(path, each) for each in environs for path in usual}
    paths |= {expand(path, {**environ, **each.env}) for each in profiles for path in home_of(each).sign_in}
    return _existing([*paths, *own_files(settings.paths), *_sockets(environ)])


def own_files(paths: Paths) -> Iterator[Path]:
    """claw's files that hold secrets or people's words, with their side files, drafts and backups."""
    named = (paths.config, paths.store, paths.log, paths.environment, paths.profiles)
    for place in (*named, paths.config.with_name(PROFILES_NAME)):
        for file in {place, Path(os.path.realpath(place))}:
            name, stem = glob.escape(file.name), glob.escape(file.stem)
            for pattern in (f"{name}*", f".{name}.*", f"{stem}.[0-9][0-9][0-9][0-9]-*.log"):
                yield from file.parent.glob(pattern)


def _sockets(environ: Mapping[str, str]) -> list[Path]:
    runtime = Path(environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    named = [*_SOCKETS, *filter(None, [environ.get("SSH_AUTH_SOCK")])]
    return [*map(Path, named), *(runtime / name for name in _IN_RUNTIME_DIR)]


def _matches(root: Path, pattern: str) -> Iterable[Path]:
    if not glob.has_magic(pattern):
        return ()
    return Path("/").glob(pattern.lstrip("/")) if pattern.startswith("/") else root.glob(pattern)


def _existing(paths: Iterable[Path]) -> set[Path]:
    """A sandbox masks what a link leads to, since the link is only one of its names."""
    return {Path(os.path.realpath(path)) for path in paths if os.access(path, os.F_OK)}
