"""Running a repository's hooks and filters, which are the project's code, in the chat's sandbox.

claw reads back only a commit's message, the names of the files that a hook has staged, and what a filter made
of a file.
"""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import MAX_OUTPUT, Declined
from claw.workspace.repository import FileStatus, Repository, index_entries, index_rows
from claw.workspace.stand_in import hooks_folder, open_stand_in

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")

_COMMIT = """
git commit --quiet --no-gpg-sign --allow-empty --cleanup=whitespace --file="$STAND_IN/claw-draft" || exit
git log -1 --no-show-signature --format=%B >"$STAND_IN/claw-message" || exit
git diff-tree -r -z --name-only --no-renames "$1" HEAD >"$STAND_IN/claw-staged"
"""
_CLEAN = """
number=0
for name; do
    id=$(git hash-object -w -- "$name") && git cat-file blob "$id" >"$STAND_IN/claw-$number" || exit
    number=$((number + 1))
done
"""
_SMUDGE = "git update-index -z --index-info && git checkout-index --force --all"


class HookFailed(Declined):
    """A hook has said no."""

    def __init__(self, output: str) -> None:
        super().__init__(Say.HOOK_FAILED, output=output)


class AfterHooks(NamedTuple):
    """What the hooks have made of a commit."""

    message: str
    staged: list[str]  # the files that they have changed or added


def hooks_among(repository: Repository, names: Sequence[str]) -> list[str]:
    """Those that the repository has. It reads the disk."""
    folder = hooks_folder(repository.location)
    in_config = {each.value for each in repository.location.settings if each.key.startswith("hook.")}
    return [name for name in names if name in in_config or _is_program(folder / name)]


async def run_commit_hooks(
    repository: Repository, tree: str, message: str, who: Mapping[str, str]
) -> AfterHooks:
    """Commit a tree in a stand-in, with all its hooks. `who` are the variables of the user's identity."""
    async with open_stand_in(repository, tree) as stand_in:
        await trio.Path(stand_in.folder, "claw-draft").write_text(message, "utf-8", errors="replace")
        if failure := await stand_in.run(_COMMIT, tree, variables=who):
            raise HookFailed(failure)
        said, staged = await stand_in.read("claw-message"), await stand_in.read("claw-staged")
    return AfterHooks(said.decode(errors="replace").replace("\0", ""), os.fsdecode(staged).split("\0")[:-1])


async def run_hook(repository: Repository, name: str, arguments: Sequence[str], feed: bytes = b"") -> None:
    """Run one hook, if the repository has it. Raises `HookFailed` or `NoSandbox`."""
    if _is_program(hook := hooks_folder(repository.location) / name):
        async with open_stand_in(repository, await repository.head()) as stand_in:
            if failure := await stand_in.run('exec "$@"', str(hook), *arguments, feed=feed):
                raise HookFailed(failure)


async def run_filters(repository: Repository, names: Collection[str]) -> None:
    """Let the repository's `git` know what the filters make of these files, as they are now."""
    ids = await trio.to_thread.run_sync(_unfiltered_ids, repository, await repository.filtered(names))
    if not ids:
        return
    async with open_stand_in(repository, "") as stand_in:
        if failure := await stand_in.run(_CLEAN, *ids):
            raise Declined(Say.FILTER_FAILED, output=failure)
        for number, blob in enumerate(ids.values()):
            cleaned = await stand_in.read(f"claw-{number}")
            await trio.Path(repository.scratch, f"cleaned-{blob}").write_bytes(cleaned)


async def filtered_status(repository: Repository) -> dict[str, FileStatus]:
    """As `Repository.status`, which may take a file for changed only because it has a filter."""
    if not await repository.filtered(status := await repository.status()):
        return status
    with suppress(Declined):
        await run_filters(repository, status)
    return await repository.status()


async def smudge(repository: Repository, names: Collection[str]) -> None:
    """Pass those of these files through their filter that are still just as git has checked them out."""
    ids = await trio.to_thread.run_sync(_unfiltered_ids, repository, await repository.filtered(names))
    entries = await index_entries(repository.git, ids) if ids else {}
    if not (entries := {name: each for name, each in entries.items() if each and each.endswith(ids[name])}):
        return
    rows = index_rows(entries, repository.location)
    async with open_stand_in(repository, "") as stand_in:
        if failure := await stand_in.run(_SMUDGE, feed=rows):
            raise Declined(Say.FILTER_FAILED, output=failure)
    # The index would go on knowing each file by the size that it had without the filter.
    await repository.git("update-index", "-z", "--index-info", feed=rows)
    await run_filters(repository, entries)
    await repository.refresh_index()


def _unfiltered_ids(repository: Repository, names: Sequence[str]) -> dict[str, str]:
    """For those that are regular files, the id that their content would have as it is."""
    top = repository.top
    present = (name for name in names if (each := files.status_in(top, name)) and stat.S_ISREG(each.st_mode))
    return {
        name: repository.location.id_of("blob", files.read(top, name, MAX_OUTPUT).data) for name in present
    }


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 - it never raises
