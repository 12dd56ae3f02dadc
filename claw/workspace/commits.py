"""Committing some of a folder's files, and taking a commit back.

The commit is built in an index of its own, from copies that claw has read without following any link. Only
the last step touches the user's index and branch, and only for the files that are committed.
"""

import re
import shutil
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import trio
from msgspec import Struct

from claw.texts import Say
from claw.workspace import files, hooks
from claw.workspace.commit_plans import PlannedCommit, hidden_among, secrets_in
from claw.workspace.git import Declined, Git, GitFailed, nul_joined
from claw.workspace.location import fingerprint, scratch_folder
from claw.workspace.repository import Entries, Repository, index_entries, index_rows
from claw.workspace.reverting import merge_texts

MAX_FILE_BYTES = 256 * 2**20
SIGNING_WAIT = 60  # seconds, in case the key has to be unlocked or touched

# With the index first, the worst that a crash between the two leaves is staged files.
_FINISH = 'git update-index -z --index-info && git update-ref -m "$1" HEAD "$2" "$3"'


class SigningFailed(Declined):
    """The user's commits are signed, and this one could not be."""

    def __init__(self, output: str) -> None:
        super().__init__(Say.SIGNING_FAILED, output=output)


class Committed(Struct, frozen=True):
    """A commit that has been made."""

    id: str
    parent: str
    branch: str
    message: str
    files: tuple[str, ...]
    is_merge: bool
    index: Mapping[str, tuple[str | None, str | None]]  # by file, its entry before the commit and after it


async def commit(
    repository: Repository, plan: PlannedCommit, message: str, *, runs_hooks: bool = True, signs: bool = True
) -> Committed:
    """If it raises, nothing has changed. Once the commit is made, it returns even if it is cancelled."""
    location, who = repository.location, await identity(repository)
    base = plan.head or location.empty("tree")
    git = repository.git.with_variables(GIT_INDEX_FILE=repository.scratch / "index")
    if plan.merging:
        await trio.to_thread.run_sync(
            shutil.copyfile, location.private / "index", repository.scratch / "index"
        )
    else:
        await git("read-tree", base)
    await _stage(repository, git, plan.files)
    now = await repository.head(), await trio.to_thread.run_sync(fingerprint, repository.top, plan.files)
    if now != (plan.head, plan.state):
        raise Declined(Say.CHANGED_SINCE_SHOWN)
    if runs_hooks and hooks.hooks_among(repository, hooks.COMMIT_HOOKS):
        message = await _run_hooks(repository, git, plan, message, who)
    in_users_index = await _leave_staged_parts_out(repository, git, plan.partly_staged, base)
    tree = await git.line("write-tree")
    if not (names := await repository.changed_between(base, tree)) and not plan.merging:
        raise Declined(Say.NOTHING_TO_COMMIT)
    made = await commit_tree(repository, tree, [plan.head, plan.merging], message, signs=signs)
    entries = await index_entries(git, {*names, *plan.files}) | in_users_index
    async with repository.holding(plan.head, plan.branch):
        before = await index_entries(repository.git, entries)
        script = _FINISH + " && git merge --quit" * bool(plan.merging)
        note = f"commit: {message.strip().splitlines()[0]}"
        await _move_branch(repository, before, entries, made, script, note, made, plan.head)
    index = {name: (before[name], entry) for name, entry in entries.items()}
    return Committed(made, plan.head, plan.branch, message.strip(), tuple(names), bool(plan.merging), index)


async def take_back(repository: Repository, made: Committed) -> None:
    """Undo the last commit. Its changes stay in the files, and what was staged before it is staged again."""
    await require_last_and_unpushed(repository, made.id, made.branch)
    async with repository.holding(made.id, made.branch):
        now = await index_entries(repository.git, made.index)
        entries = {name: before for name, (before, after) in made.index.items() if now[name] == after}
        script = _FINISH if made.parent else 'git update-index -z --index-info && git update-ref -d HEAD "$3"'
        await _move_branch(
            repository, now, entries, made.parent, script, "commit: taken back", made.parent, made.id
        )


async def require_last_and_unpushed(repository: Repository, commit_id: str, branch: str) -> None:
    is_last = (await repository.head(), await repository.location.branch()) == (commit_id, branch)
    if await repository.merging() or not is_last:
        raise Declined(Say.NO_LONGER_THE_LAST_COMMIT)
    upstream = await repository.location.git.line(
        "for-each-ref", "--format=%(upstream)", f"refs/heads/{branch}"
    )
    theirs = filter(None, (upstream if branch else "", f"refs/remotes/*/{branch}"))
    if await repository.git("for-each-ref", "--count=1", f"--contains={commit_id}", *theirs):
        raise Declined(Say.ALREADY_PUSHED)


async def identity(repository: Repository) -> dict[str, str]:
    """The variables that say who commits. Raises `Declined` if git does not know."""
    found: dict[str, str] = {}
    for role in ("AUTHOR", "COMMITTER"):
        _, output, _ = await repository.git.attempt("var", f"GIT_{role}_IDENT")
        if not (parts := re.match(r"(.*) <(.*)>", output.decode(errors="replace"))):
            raise Declined(Say.NO_GIT_IDENTITY)
        found |= {f"GIT_{role}_NAME": parts[1], f"GIT_{role}_EMAIL": parts[2]}
    return found


async def commit_tree(
    repository: Repository, tree: str, parents: Sequence[str], message: str, *, signs: bool
) -> str:
    """Make a commit that no branch has yet. It is signed if the user's commits are, unless told otherwise."""
    asked = ("commit-tree", tree, *(word for parent in filter(None, parents) for word in ("-p", parent)))
    text = f"{message.strip()}\n".encode(errors="replace")
    if not (signs and repository.location.is_set("commit.gpgsign")):
        return (await repository.git(*asked, "--no-gpg-sign", feed=text)).decode().strip()
    with trio.move_on_after(SIGNING_WAIT):
        status, output, errors = await repository.as_user().attempt(*asked, "--gpg-sign", feed=text)
        if status:
            raise SigningFailed(errors)
        return output.decode().strip()
    raise SigningFailed(f"no signature after {SIGNING_WAIT} s")


async def recent_subjects(repository: Repository) -> list[str]:
    """Of the last few commits, which show how the project writes them."""
    if not await repository.head():
        return []
    subjects = await repository.git("log", "-8", "--no-merges", "--format=%s")
    return subjects.decode(errors="replace").splitlines()


async def _run_hooks(
    repository: Repository, git: Git, plan: PlannedCommit, message: str, who: Mapping[str, str]
) -> str:
    """Bring what they stage into that git's index, from the files themselves. Return their message."""
    message, staged = await hooks.run_commit_hooks(repository, await git.line("write-tree"), message, who)
    hidden = await trio.to_thread.run_sync(hidden_among, repository, staged)
    staged = [name for name in staged if name not in hidden]
    if secrets := await secrets_in(repository, plan.head, set(staged).difference(plan.files)):
        raise Declined(Say.HOOK_ADDED_SECRETS, files=secrets)
    await _stage(repository, git, staged)
    return message


async def _stage(repository: Repository, git: Git, names: Collection[str]) -> None:
    """Put these files into that git's index as they are on disk."""
    async with scratch_folder(repository.scratch) as copies:
        present = await trio.to_thread.run_sync(_copy, repository.top, names, copies)
        await hooks.run_filters(repository, present)
        gone = dict.fromkeys(set(names).difference(present))
        await git("update-index", "-z", "--index-info", feed=index_rows(gone, repository.location))
        there = Git(copies, git.with_variables(GIT_WORK_TREE=copies).variables)
        add = ("update-index", "--add", "--replace", "-z", "--stdin")
        # If a file has changed since its filter ran, git complains, and stores it unfiltered.
        status, _, errors = await there.attempt(*add, feed=nul_joined(present))
        if status or "external filter" in errors:
            raise GitFailed(add[0], errors)


def _copy(top: Path, names: Collection[str], copies: Path) -> list[str]:
    """Return those that exist. The attributes go along, since they decide how a file is stored."""
    folders = {"", *(f"{above}/" for name in names for above in files.parents_of(name))}
    present = set()
    for name in {*names, *(f"{folder}.gitattributes" for folder in folders)}:
        trio.from_thread.check_cancelled()
        if (status := files.status_in(top, name)) and not stat.S_ISDIR(status.st_mode):
            mode, data = files.read(top, name, MAX_FILE_BYTES)
            files.write(copies, name, files.Content(mode | stat.S_IRUSR | stat.S_IWUSR, data))
            present.add(name)
    return sorted(present.intersection(names))


async def _leave_staged_parts_out(
    repository: Repository, git: Git, names: Sequence[str], base: str
) -> dict[str, str | None]:
    """Take what the user has staged in these files out of the commit. Return what then keeps it staged."""
    if not names:
        return {}
    at_base = git.with_variables(GIT_INDEX_FILE=repository.scratch / "base-index")
    await at_base("read-tree", base)
    old, staged, whole = [await index_entries(each, names) for each in (at_base, repository.git, git)]
    ours: dict[str, str | None] = {}
    for name in (name for name in names if staged[name] != whole[name]):
        sides = [each.split() for each in (old[name], staged[name], whole[name]) if each]
        texts = [await git("cat-file", "blob", blob) for _, blob in sides]
        if len(texts) < 3 or (merged := await merge_texts(git, repository.scratch, *texts)) is None:
            raise Declined(Say.STAGED_IN_THE_WAY, files=[name])
        blob = (await git("hash-object", "-w", "--stdin", "--no-filters", feed=merged)).decode().strip()
        (old_mode, _), (staged_mode, _), (mode, _) = sides
        ours[name] = f"{old_mode if mode == staged_mode else mode} {blob}"
    await git("update-index", "-z", "--index-info", feed=index_rows(ours, repository.location))
    return {name: whole[name] for name in ours}


async def _move_branch(
    repository: Repository, before: Entries, after: Entries, target: str, script: str, *arguments: str
) -> None:
    """Run a script that updates the index, and then moves the branch. A failure restores the index."""
    git, location = repository.git, repository.location
    with trio.CancelScope(shield=True):
        try:
            await git.run_to_end(script, *arguments, feed=index_rows(after, location))
        except Declined:
            if await repository.head() != target:
                await git.attempt("update-index", "-z", "--index-info", feed=index_rows(before, location))
                raise
        await repository.refresh_index()
