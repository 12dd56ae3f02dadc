"""Merging a commit into the branch that a folder has checked out.

The merge is worked out in a scratch folder. Only if it has no conflict does the branch move, by a fast-
forward to the finished commit. So a conflict leaves everything as it was.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.texts import Say
from claw.workspace import hooks
from claw.workspace.commits import commit_tree, identity, require_last_and_unpushed
from claw.workspace.files import parents_of
from claw.workspace.git import Declined, Git, GitFailed, nul_joined
from claw.workspace.location import fingerprint, scratch_folder
from claw.workspace.repository import Repository, index_entries, index_rows

MERGE_HOOKS = ("pre-merge-commit", "commit-msg")  # they would have to run among the merged files

_FORWARD = 'git merge --quiet --ff-only --no-stat --no-overwrite-ignore --no-autostash "$1"'
_MOVE_FILES = 'git update-index -q --ignore-submodules --refresh </dev/null; git read-tree -m -u "$1" "$2"'
_START = f"""{_MOVE_FILES} && git update-index -z --index-info &&
printf '%s\\n' "$4" >"$GIT_DIR/MERGE_MSG" && echo "$3" >"$GIT_DIR/MERGE_HEAD"
"""


class Conflict(Declined):
    """Both sides have changed the same lines."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(Say.MERGE_CONFLICT, files=names)


class Merged(Struct, frozen=True):
    """A branch that has moved."""

    branch: str
    old: str
    new: str
    files: tuple[str, ...]
    commits: int  # that it has gained, without the merge itself
    skipped_hooks: tuple[str, ...]


class _Combined(NamedTuple):
    """The result of a merge."""

    tree: str  # with conflict markers, if there are conflicts
    stages: list[str]  # the index's rows for each side of each conflict

    @property
    def conflicts(self) -> list[str]:
        return sorted({row.partition("\t")[2] for row in self.stages})


async def merge(repository: Repository, theirs: str, message: str, *, signs: bool = True) -> Merged | None:
    """None if the branch has that commit already. Raises `Declined`, and then has changed nothing."""
    branch, head = await _ready_branch(repository)
    if await repository.is_ancestor(theirs, head):
        return None
    new, skipped = theirs, []
    if not await repository.is_ancestor(head, theirs):
        if (combined := await _combine(repository, head, theirs)).stages:
            raise Conflict(combined.conflicts)
        new = await commit_tree(repository, combined.tree, [head, theirs], message, signs=signs)
        skipped = hooks.hooks_among(repository, MERGE_HOOKS)
    names = await repository.changed_between(head, new)
    await _require_untouched(repository, names)
    count = int(await repository.git.line("rev-list", "--count", f"{head}..{theirs}"))
    async with repository.holding(head, branch):
        await repository.git.run_to_end(_FORWARD, new)
    return Merged(branch, head, new, tuple(names), count, tuple(skipped))


async def after_merge(repository: Repository, merged: Merged) -> None:
    """Run the filters and the hook that follow a merge. Raises `Declined`, but the merge stands."""
    await hooks.smudge(repository, merged.files)
    await hooks.run_hook(repository, "post-merge", ["0"])


async def take_back(repository: Repository, merged: Merged) -> None:
    """Put the branch and its files where they were."""
    await require_last_and_unpushed(repository, merged.new, merged.branch)
    await _require_untouched(repository, merged.files)
    script = f'{_MOVE_FILES} && git update-ref -m "merge: taken back" HEAD "$2" "$1"'
    async with repository.holding(merged.new, merged.branch):
        await repository.git.run_to_end(script, merged.new, merged.old)
    with trio.CancelScope(shield=True), suppress(Declined):
        await hooks.smudge(repository, merged.files)


async def start_resolving(repository: Repository, theirs: str, message: str) -> list[str]:
    """Leave the folder as `git merge` would after a conflict, and return the files to resolve."""
    branch, head = await _ready_branch(repository)
    combined = await _combine(repository, head, theirs)
    if staged := [name for name, each in (await repository.status()).items() if each.is_staged]:
        raise Declined(Say.UNCOMMITTED_IN_THE_WAY, files=staged)  # the merge's commit would take them along
    names = await repository.changed_between(head, combined.tree)
    await _require_untouched(repository, [*names, *combined.conflicts])
    rows = index_rows(dict.fromkeys(combined.conflicts), repository.location) + nul_joined(combined.stages)
    async with repository.holding(head, branch):
        await repository.git.run_to_end(_START, head, combined.tree, theirs, message, feed=rows)
    with trio.CancelScope(shield=True), suppress(Declined):
        await hooks.smudge(repository, set(names).difference(combined.conflicts))
    return combined.conflicts


async def lost_by_abort(repository: Repository) -> tuple[list[str], str]:
    """The files that giving up the merge would reset, and their `fingerprint`."""
    if not await repository.merging():
        raise Declined(Say.NO_MERGE_UNDER_WAY)
    names = [name for name, each in (await repository.status()).items() if each.is_staged]
    return names, await trio.to_thread.run_sync(fingerprint, repository.top, names)


async def abort(repository: Repository, names: Collection[str]) -> None:
    """Give up the merge that is under way. `names` are from `lost_by_abort`."""
    await hooks.filtered_status(repository)
    async with repository.holding(await repository.head(), await repository.location.branch()):
        await repository.refresh_index()
        await repository.git.run_to_end("git reset --quiet --merge")
    with trio.CancelScope(shield=True), suppress(Declined):
        await hooks.smudge(repository, names)


async def _ready_branch(repository: Repository) -> tuple[str, str]:
    if await repository.merging():
        raise Declined(Say.MERGE_UNDER_WAY)
    branch, head = await repository.location.branch(), await repository.head()
    if not (branch and head):
        raise Declined(Say.NOT_ON_A_BRANCH)
    return branch, head


async def _require_untouched(repository: Repository, names: Collection[str]) -> None:
    """An ignored file counts too, which git itself would overwrite."""
    ignored = await repository.git.names("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    dirty, touched = {*await hooks.filtered_status(repository), *ignored}, set(names)
    tracked = await index_entries(repository.git, touched)

    def is_in_ignored_folder(name: str) -> bool:
        is_ignored = not tracked[name] and any(f"{above}/" in dirty for above in parents_of(name))
        return is_ignored and os.path.lexists(repository.top / name)

    def look() -> list[str]:
        found = {name for name in dirty if name in touched or touched.intersection(parents_of(name))}
        found.update(above for name in touched for above in parents_of(name) if above in dirty)
        return sorted({*found, *filter(is_in_ignored_folder, touched)})

    if in_the_way := await trio.to_thread.run_sync(look):
        raise Declined(Say.UNCOMMITTED_IN_THE_WAY, files=in_the_way)


async def _combine(repository: Repository, ours: str, theirs: str) -> _Combined:
    """git takes a missing file for an unchanged one, so the scratch folder gets only the merged ones."""
    location, who = repository.location, await identity(repository)
    async with scratch_folder(repository.scratch) as folder:
        shared = ("GIT_COMMON_DIR", "GIT_DIR", "GIT_WORK_TREE", "GIT_LITERAL_PATHSPECS")
        git = Git(
            folder, {name: value for name, value in repository.git.variables.items() if name not in shared}
        )
        await git("init", "--template=", f"--object-format={location.hash_name}")
        with suppress(FileNotFoundError):
            await trio.to_thread.run_sync(shutil.copy, location.common / "shallow", folder / ".git")
        git = git.with_variables(GIT_OBJECT_DIRECTORY=location.common / "objects", **who)
        git = git.with_settings({"gc.auto": "0", "maintenance.auto": "false"})
        await git("update-ref", "--no-deref", "HEAD", ours)
        await git("read-tree", ours)
        # They may say how a file is merged, as with `merge=union`.
        attributes = await git("ls-files", "-z", "--", ":(glob)**/.gitattributes")
        await git("checkout-index", "-z", "--stdin", "-u", feed=attributes)
        status, _, errors = await git.attempt("merge", "--quiet", "--no-commit", "--no-ff", theirs)
        combined = _Combined("", await git.names("ls-files", "-z", "--unmerged"))
        if status and not combined.stages:
            raise GitFailed("merge", errors)
        await git("update-index", "--add", "--remove", "-z", "--stdin", feed=nul_joined(combined.conflicts))
        # git writes no file for a conflict that it leaves as our side has it, such as one in a binary file.
        kept = [row for row in combined.stages if row.partition("\t")[0].endswith(" 2")]
        kept = [row for row in kept if not os.path.lexists(folder / row.partition("\t")[2])]
        await git(
            "update-index",
            "-z",
            "--index-info",
            feed=nul_joined(row.replace(" 2\t", " 0\t", 1) for row in kept),
        )
        return combined._replace(tree=await git.line("write-tree"))
