"""The user's repository, opened so that git runs nothing that an agent could have written.

Git takes its config, hooks and filters from the folder that `GIT_COMMON_DIR` names. claw names a scratch
folder, which links to the real objects and branches, and has only the settings that are listed here. Where
bubblewrap works, a command that changes the repository can also write nowhere else.
"""

import os
import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.system.sandbox.bubblewrap import find_bubblewrap, find_obstacle
from claw.texts import Say
from claw.workspace.git import (
    Declined,
    Git,
    agents_folders,
    as_declined,
    bare_git,
    leads_into,
    nul_joined,
    trusted_path,
)
from claw.workspace.location import (
    SCRATCH,
    Location,
    Misleading,
    locate,
    prefix_of,
    require_own_objects,
    scratch_folder,
)
from claw.workspace.sandboxed import ChatFolder
from claw.workspace.screen import status_of

# None of these names a program, or changes whom git trusts.
_HARMLESS = re.compile(
    r"(user|author|committer)\.(name|email)|user\.(signingkey|useconfigonly)|commit\.gpgsign|gpg\.format"
    r"|core\.(excludesfile|attributesfile|filemode|autocrlf|safecrlf|eol|symlinks|ignorecase|sharedrepository"
    r"|precomposeunicode|logallrefupdates|sparsecheckout|sparsecheckoutcone|repositoryformatversion)"
    r"|extensions\.(objectformat|refstorage)|index\.sparse|i18n\.commitencoding|merge\.conflictstyle"
    r"|credential\.(.+\.)?(username|usehttppath)"
)
# These name a program. The repository's own value counts only if it is a well-known one.
_WELL_KNOWN = {
    r"credential\.(.+\.)?helper": r"|store|cache|osxkeychain|libsecret|manager(-core)?",
    r"core\.sshcommand": r"ssh( -i [\w~./@-]+| -o ?IdentitiesOnly=yes| -F /dev/null| -p \d+)*",
    r"gpg\.(\w+\.)?program": r"(/usr/bin/)?(gpg2?|gpgsm|ssh-keygen)",
    r"core\.askpass|gpg\.ssh\.defaultkeycommand": r"",
}
_FOR_THE_NETWORK = re.compile(r"(http|url)\..*")
_OURS = {
    "core.bare": "false",
    "core.fsmonitor": "false",
    "core.quotepath": "false",
    "diff.ignoresubmodules": "all",  # looking into one would run git with that repository's own settings
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_LFS = {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true"}
# In place of any other filter, git looks up what that one has made of the same content, in the sandbox.
_LOOK_UP = 'cat "$GIT_COMMON_DIR/cleaned-$(git hash-object --stdin --no-filters)" 2>/dev/null'
_LINKED = ("objects", "refs", "logs", "packed-refs", "reftable", "shallow", "info", "worktrees")
_IDENTITY = ("EMAIL", *(f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")))
_UNDER_WAY = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")


Entries = Mapping[str, str | None]  # of an index: by file, its mode and id, or None if it is not there


class FileStatus(NamedTuple):
    """How a file differs from the last commit."""

    is_staged: bool
    is_new: bool
    is_deleted: bool
    is_conflicted: bool


class Repository(Struct, frozen=True):
    """An open repository. The names of its files start from its top."""

    place: ChatFolder
    location: Location
    scratch: Path  # it has the config that `git` reads, and room for other files
    git: Git
    uses_lfs: bool
    unsafe_helper: str  # a setting of the user's own that names a file which an agent can write

    @property
    def top(self) -> Path:
        return self.location.top

    @property
    def prefix(self) -> str:
        return prefix_of(self.place.folder, self.top)

    @property
    def left_out_settings(self) -> list[str]:
        """The repository's own settings for reaching a remote or for signing, which claw does not use."""
        own = (each for each in self.location.settings if not each.is_users and not _is_kept(*each[:2]))
        found = (each.key for each in own if _names_program(each.key) or _FOR_THE_NETWORK.fullmatch(each.key))
        return list(dict.fromkeys(map(_without_address, found)))

    def as_user(self) -> Git:
        """A git with the user's own config, keys and network, and far from the project's files."""
        if self.unsafe_helper:
            raise Declined(Say.HELPER_IN_PROJECT, setting=self.unsafe_helper)
        ours = {name: self.git.variables[name] for name in ("PATH", "GIT_DIR", "GIT_COMMON_DIR", "LC_ALL")}
        variables = {**self.place.environ, **ours, "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
        # git takes the folder that it runs in for its work tree.
        return Git(self.scratch / "empty", variables | {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"})

    async def head(self) -> str:
        """The last commit, or nothing before the first."""
        return await self.location.commit_of("HEAD")

    async def branch_or_commit(self) -> str:
        """What is checked out, as people name it: the branch, or else the start of the commit's id."""
        return await self.location.branch() or (await self.head())[:8]

    async def status(self) -> dict[str, FileStatus]:
        """Every file that differs from the last commit, apart from ignored ones and other repositories."""
        asked = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=all")
        rows = await self.git.names(*asked)
        return {row[3:]: _status_of(row[0], row[1]) for row in rows if not row.endswith("/")}

    async def refresh_index(self) -> None:
        """Have the index note the files' times, so that git need not read them again."""
        await self.git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")

    @asynccontextmanager
    async def holding(self, head: str, branch: str) -> AsyncIterator[None]:
        """Keep other chats out of the folder for a last step. Raises `Declined` if one has come first."""
        async with self.place.workspaces.holding(self.top):
            if (await self.head(), await self.location.branch()) != (head, branch):
                raise Declined(Say.CHANGED_SINCE_SHOWN)
            yield

    async def is_ancestor(self, earlier: str, later: str) -> bool:
        return (await self.git.attempt("merge-base", "--is-ancestor", earlier, later)).status == 0

    async def changed_between(self, one: str, other: str) -> list[str]:
        return await self.git.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other)

    async def filtered(self, names: Collection[str]) -> list[str]:
        """Those of these files that pass through a filter which must run in the sandbox, as git-crypt's."""
        if not (names and (drivers := _filters(self.location, self.uses_lfs))):
            return []
        fields = await self.git.names("check-attr", "-z", "--stdin", "filter", feed=nul_joined(names))
        return [name for name, driver in zip(fields[::3], fields[2::3], strict=True) if driver in drivers]

    async def merging(self) -> str:
        """The commit that is being merged in, if a merge is under way. Raises `Declined` during a rebase."""
        if any(os.path.lexists(self.location.private / name) for name in _UNDER_WAY):
            raise Declined(Say.GIT_IS_BUSY)
        return await self.location.commit_of("MERGE_HEAD")

    async def set_remote(self, settings: Iterable[tuple[str, str]]) -> None:
        """Give `git` the settings of the one remote that it knows."""
        await trio.Path(self.scratch, "remote").write_bytes(config_text(settings))


@asynccontextmanager
async def open_repository(place: ChatFolder, *, to_write: bool = True) -> AsyncIterator[Repository]:
    """The repository of the chat's folder. Raises `Declined`, also for any `OSError` in the block."""
    settings = place.settings
    try:
        path = await trio.to_thread.run_sync(lambda: trusted_path([place.folder, *agents_folders(settings)]))
        location = await locate(place.folder, path)
        async with scratch_folder(settings.paths.checkpoints / SCRATCH) as scratch:
            git = bare_git(location.top, path).with_variables(
                GIT_DIR=location.private,
                GIT_COMMON_DIR=scratch,
                GIT_WORK_TREE=location.top,
                GIT_LITERAL_PATHSPECS="1",
                TMPDIR=scratch,
                **{name: os.environ[name] for name in _IDENTITY if name in os.environ},
            )
            uses_lfs = bool(location.get("filter.lfs.clean") and git.find("git-lfs"))
            await trio.to_thread.run_sync(_fill_scratch, location, scratch, uses_lfs)
            if to_write:
                await trio.to_thread.run_sync(_require_no_links, location)
                git = git if await find_obstacle() else replace(git, wrapper=_confining(location, scratch))
            helper = await trio.to_thread.run_sync(_unsafe_helper, place, location)
            yield Repository(place, location, scratch, git, uses_lfs, helper)
    except OSError as error:
        raise as_declined(error) from None


def config_text(settings: Iterable[tuple[str, str]]) -> bytes:
    """These keys and values as a config file."""
    rows = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        heading = f"{section} {_quoted('.'.join(middle))}" if middle else section
        rows.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(rows))


async def index_entries(git: Git, names: Collection[str]) -> dict[str, str | None]:
    """The `Entries` of these files in that git's index."""
    listing, found = await git("ls-files", "-z", "--stage"), dict[str, str | None].fromkeys(names)

    def read() -> dict[str, str | None]:
        rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0"))
        return found | {name: facts.rpartition(" ")[0] for facts, _, name in rows if name in found}

    return await trio.to_thread.run_sync(read)


def index_rows(entries: Entries, location: Location) -> bytes:
    """Input for `update-index -z --index-info`."""
    gone = f"0 {'0' * len(location.empty('blob'))}"
    removals_first = sorted(entries.items(), key=lambda item: item[1] is not None)
    return nul_joined(f"{entry or gone}\t{name}" for name, entry in removals_first)


def _status_of(in_index: str, on_disk: str) -> FileStatus:
    """From the two letters of `git status --porcelain`."""
    is_conflicted = "U" in (in_index, on_disk) or in_index == on_disk in "AD"
    is_deleted = "D" in (in_index, on_disk) and not is_conflicted
    return FileStatus(in_index not in " ?", in_index in "?A", is_deleted, is_conflicted)


def _without_address(key: str) -> str:
    """The middle of a key may be an address with a password in it."""
    return f"{key.partition('.')[0]}.{key.rpartition('.')[2]}"


def _unsafe_helper(place: ChatFolder, location: Location) -> str:
    folders = [place.folder, location.top, *agents_folders(place.settings)]
    for key, value, is_users in location.settings:
        words = re.findall(r"""(?<![\w/:.])(?:~|\$HOME|\$\{HOME\})?/[^\s"';&|]+""", value)
        # A program's path may have spaces in it. A hidden file, such as a key, is beyond the agent's reach.
        for word in [*words, value] if is_users and _names_program(key) and words else ():
            path = Path(re.sub(r"^(~|\$HOME|\$\{HOME\})", lambda _: str(Path.home()), word))
            if (
                path.is_absolute()
                and leads_into(path, folders)
                and not place.screen().hides(path, status_of(path))
            ):
                return _without_address(key)
    return ""


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _names_program(key: str) -> bool:
    return any(re.fullmatch(pattern, key) for pattern in _WELL_KNOWN)


def _is_kept(key: str, value: str) -> bool:
    is_known = any(
        re.fullmatch(name, key) and re.fullmatch(known, value) for name, known in _WELL_KNOWN.items()
    )
    return is_known or bool(_HARMLESS.fullmatch(key))


def _filters(location: Location, uses_lfs: bool) -> set[str]:
    keys = (each.key for each in location.settings if each.key.startswith("filter."))
    return {key.removeprefix("filter.").rpartition(".")[0] for key in keys} - {"", *["lfs"] * uses_lfs}


def _fill_scratch(location: Location, scratch: Path, uses_lfs: bool) -> None:
    for name in _LINKED:
        (scratch / name).symlink_to(location.common / name)
    (scratch / "empty").mkdir()
    # `as_user` reads the user's helpers from their own file, and would run one that is listed again twice.
    kept = [each[:2] for each in location.settings if _is_kept(*each[:2])]
    kept = [each for each in kept if not (_names_program(each[0]) and (*each, True) in location.settings)]
    if uses_lfs and (location.common / "lfs").is_dir():
        (scratch / "lfs").symlink_to(location.common / "lfs")
    storage = {} if (scratch / "lfs").exists() else {"lfs.storage": str(location.common / "lfs")}
    lfs = _LFS | storage if uses_lfs else {}
    filters = {f"filter.{name}.clean": _LOOK_UP for name in _filters(location, uses_lfs)}
    ours = {**_OURS, **lfs, **filters, "core.hookspath": os.devnull, "include.path": "remote"}
    (scratch / "config").write_bytes(config_text([*kept, *ours.items()]))


def _require_no_links(location: Location) -> None:
    """A link in place of a branch's log would have git add a line to any file."""
    require_own_objects(location)
    for git in {location.common, location.private}:
        inside = [entry for entry in git.iterdir() if entry.name not in ("hooks", "info", "config")]
        for name in ("refs", "logs"):
            inside += (
                Path(above, each) for above, *names in os.walk(git / name) for each in names[0] + names[1]
            )
        if any(each.is_symlink() for each in inside):
            raise Misleading("there is a symlink in its .git folder")


def _confining(location: Location, scratch: Path) -> tuple[str, ...]:
    """git checks for symlinks before it writes a file, but a running command could swap one in just after."""
    top, common = location.top, location.common
    writable = [top, scratch, *([] if common.is_relative_to(top) else [common])]
    mounts = [("--bind", each) for each in writable]
    mounts += (("--ro-bind-try", common / name) for name in ("hooks", "config"))
    options = (word for option, path in mounts for word in (option, str(path), str(path)))
    return (find_bubblewrap() or "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", *options, "--")
