"""Choosing the files of a commit, and finding what a person should know about them first."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import trio
from msgspec import Struct

from claw.texts import Say
from claw.workspace import files, hooks
from claw.workspace.git import Declined
from claw.workspace.location import fingerprint, top_of_repository
from claw.workspace.owner_only import is_owner_only
from claw.workspace.repository import FileStatus, Repository
from claw.workspace.secret_scan import MAX_SCANNED, secret_lines

MAX_FILES = 20_000  # in one commit
MAX_WARNINGS = 10

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")


class PlannedCommit(Struct, frozen=True):
    """What a commit would take, as the repository is now."""

    head: str
    branch: str
    merging: str  # the second parent, if the commit ends a merge
    files: Mapping[str, FileStatus]
    partly_staged: tuple[str, ...]  # those of them in which the user has staged something
    others: frozenset[str]  # changed files that it leaves
    hidden: tuple[str, ...]  # that it leaves because `hide` lists them
    nested: tuple[str, ...]  # the repositories inside this one in which the chat has changed files
    secrets: tuple[str, ...]  # files, or files and lines
    state: str


async def plan_commit(repository: Repository, changed: Mapping[str, float] | None) -> PlannedCommit:
    """`changed` says when the chat last changed each file of its folder. None takes every file there."""
    merging, head, prefix = await repository.merging(), await repository.head(), repository.prefix
    status = await hooks.filtered_status(repository)
    here = {name for name in status if name.startswith(prefix)}
    wanted = here if changed is None else await _still_the_chats(repository, head, changed, here)
    # A merge takes all that is staged. A hidden file among that goes in as it was staged, and is not read.
    merged = {name for name, each in status.items() if merging and each.is_staged}
    if len(wanted := wanted | merged) > MAX_FILES:
        raise Declined(Say.TOO_MANY_TO_COMMIT, limit=MAX_FILES)
    hidden = await trio.to_thread.run_sync(hidden_among, repository, wanted)
    taken = {name: status[name] for name in sorted(wanted - hidden)}
    if marked := await trio.to_thread.run_sync(_with_markers, repository.top, status):
        raise Declined(Say.STILL_CONFLICTED, files=marked)
    takes_staged = changed is None or merging
    return PlannedCommit(
        head=head,
        branch=await repository.location.branch(),
        merging=merging,
        files=taken,
        partly_staged=() if takes_staged else tuple(name for name, each in taken.items() if each.is_staged),
        others=frozenset(here - wanted),
        hidden=tuple(sorted(hidden - merged)),
        nested=await trio.to_thread.run_sync(_nested_repositories, repository, changed or ()),
        secrets=await secrets_in(repository, head, taken),
        state=await trio.to_thread.run_sync(fingerprint, repository.top, taken),
    )


async def uncommitted_files(
    repository: Repository, changed: Mapping[str, float]
) -> tuple[list[str], list[str]]:
    """The files that `plan_commit` would take, and the others that it could. It runs no filter."""
    here = {name for name in await repository.status() if name.startswith(repository.prefix)}
    here -= await trio.to_thread.run_sync(hidden_among, repository, here)
    own = await _still_the_chats(repository, await repository.head(), changed, here)
    return sorted(own), sorted(here - own)


def hidden_among(repository: Repository, names: Collection[str]) -> set[str]:
    """It blocks."""
    screen, top = repository.place.screen(), repository.top
    return {name for name in names if screen.judge(top / name, files.status_in(top, name))}


async def secrets_in(repository: Repository, head: str, names: Collection[str]) -> tuple[str, ...]:
    """The files, or files and lines, that look like secrets. What is committed already is no news."""
    top, found = repository.top, list[str]()

    def scan() -> dict[str, dict[int, bytes]]:
        present = (name for name in names if files.status_in(top, name))
        lines = {name: secret_lines(_start_of(top, name)) for name in present}
        return {name: each for name, each in lines.items() if each or is_owner_only(name.split("/"))}

    for name, lines in (await trio.to_thread.run_sync(scan)).items():
        is_new, old, _ = await repository.git.attempt("cat-file", "blob", f"{head or 'HEAD'}:{name}")
        if is_new and is_owner_only(name.split("/")):
            found.append(name)
        else:
            found += [f"{name}:{number}" for number, line in lines.items() if line not in old]
        if len(found) >= MAX_WARNINGS:
            break
    return tuple(found[:MAX_WARNINGS])


async def _still_the_chats(
    repository: Repository, head: str, changed: Mapping[str, float], dirty: Collection[str]
) -> set[str]:
    """Once someone has committed a file, any further change in it is not the chat's."""
    when = {name: changed[own] for name in dirty if (own := name.removeprefix(repository.prefix)) in changed}
    if not (when and head):
        return set(when)
    since = f"--since=@{int(min(when.values()))}"
    committed_at = 0
    for row in await repository.git.names("log", "-z", "--name-only", "--no-renames", "--format=/%ct", since):
        if (name := row.removeprefix("\n")).startswith("/"):
            committed_at = int(name[1:])
        elif committed_at >= when.get(name, float("inf")):
            del when[name]
    return set(when)


def _nested_repositories(repository: Repository, changed: Collection[str]) -> tuple[str, ...]:
    folder = repository.place.folder
    tops = {top_of_repository(folder / above) for above in {name.rpartition("/")[0] for name in changed}}
    return tuple(sorted(str(top.relative_to(folder)) for top in tops if top and folder in top.parents))


def _start_of(top: Path, name: str) -> bytes:
    with suppress(OSError):
        return files.read(top, name, MAX_SCANNED).data
    return b""


def _with_markers(top: Path, status: Mapping[str, FileStatus]) -> list[str]:
    conflicted = (name for name, each in status.items() if each.is_conflicted)
    return [name for name in conflicted if _MARKER.search(_start_of(top, name))]
