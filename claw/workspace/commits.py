"""Committing some of a folder's files, and taking a commit back.

The commit is built in an index of its own, from copies that claw has read without following any link. Only
the last step touches the user's index and branch, and only for the files that are committed.
"""

import re
import shutil
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio
from msgspec import Struct

from claw.texts import Say
from claw.workspace import files, hooks
from claw.workspace.git import Declined, Git, GitFailed, nul_joined
from claw.workspace.location import fingerprint, scratch_folder
from claw.workspace.owner_only import is_owner_only
from claw.workspace.repository import FileStatus, Repository, index_rows
from claw.workspace.reverting import merge_texts
from claw.workspace.secret_scan import MAX_SCANNED, secret_lines

MAX_FILES = 20_000  # in one commit
MAX_FILE_BYTES = 256 * 2**20
MAX_WARNINGS = 10
SIGNING_WAIT = 60  # seconds, in case the key has to be unlocked or touched

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")
# With the index first, the worst that a crash between the two leaves is staged files.
_FINISH = 'git update-index -z --index-info && git update-ref -m "$1" HEAD "$2" "$3"'


class SigningFailed(Declined):
    """The user's commits are signed, and this one could not be."""

    def __init__(self, output: str) -> None:
        super().__init__(Say.SIGNING_FAILED, output=output)


class PlannedCommit(Struct, frozen=True):
    """What a commit would take, as the repository is now."""

    head: str
    branch: str
    merging: str  # the second parent, if the commit ends a merge
    files: tuple[str, ...]
    partly_staged: tuple[str, ...]  # those of them in which the user has staged something
    others: int  # changed files that it leaves
    hidden: tuple[str, ...]  # that it leaves because `hide` lists them
    secrets: tuple[str, ...]  # files, or files and lines
    state: str


class Committed(Struct, frozen=True):
    """A commit that has been made."""

    id: str
    parent: str
    branch: str
    message: str
    files: tuple[str, ...]
    is_merge: bool


async def plan_commit(repository: Repository, changed: Mapping[str, float] | None) -> PlannedCommit:
    """`changed` says when the chat last changed each file of its folder. None takes every file there."""
    merging, head, prefix = await repository.merging(), await repository.head(), repository.prefix
    status = await hooks.filtered_status(repository)
    here = [name for name in status if name.startswith(prefix)]
    wanted = set(here) if changed is None else await _still_the_chats(repository, head, changed, here)
    if merging:
        wanted |= {name for name, each in status.items() if each.is_staged}
    if len(wanted) > MAX_FILES:
        raise Declined(Say.TOO_MANY_TO_COMMIT, limit=MAX_FILES)
    hidden = await trio.to_thread.run_sync(_hidden_among, repository, wanted)
    names = sorted(wanted - hidden)
    if marked := await trio.to_thread.run_sync(_with_markers, repository.top, status):
        raise Declined(Say.STILL_CONFLICTED, files=marked)
    takes_staged = changed is None or merging
    return PlannedCommit(
        head=head,
        branch=await repository.location.branch(),
        merging=merging,
        files=tuple(names),
        partly_staged=() if takes_staged else tuple(name for name in names if status[name].is_staged),
        others=len(set(here) - wanted),
        hidden=tuple(sorted(hidden)),
        secrets=tuple(await _secrets_in(repository, head, {name: status[name] for name in names})),
        state=await trio.to_thread.run_sync(fingerprint, repository.top, names),
    )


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
    in_users_index = await _leave_staged_parts_out(repository, git, plan.partly_staged, base)
    tree = await git.line("write-tree")
    if runs_hooks and hooks.hooks_among(repository, hooks.COMMIT_HOOKS):
        message, staged = await hooks.run_commit_hooks(repository, tree, message, who)
        hidden = await trio.to_thread.run_sync(_hidden_among, repository, staged)
        await _stage(repository, git, [name for name in staged if name not in hidden])
        in_users_index = {name: entry for name, entry in in_users_index.items() if name not in staged}
        tree = await git.line("write-tree")
    if not (names := await repository.changed_between(base, tree)) and not plan.merging:
        raise Declined(Say.NOTHING_TO_COMMIT)
    made = await commit_tree(repository, tree, [plan.head, plan.merging], message, signs=signs)
    entries = await _entries(git, {*names, *plan.files}) | in_users_index
    await _move_branch(repository, plan, made, entries, f"commit: {message.strip().splitlines()[0]}")
    return Committed(made, plan.head, plan.branch, message.strip(), tuple(names), bool(plan.merging))


async def take_back(repository: Repository, made: Committed) -> None:
    """Undo the last commit. Its changes stay in the files."""
    await require_last_and_unpushed(repository, made.id, made.branch)
    script = 'git read-tree -i -m "$1" "$2" && git update-ref -m "commit: taken back" '
    script += 'HEAD "$2" "$1"' if made.parent else '-d HEAD "$1"'
    await repository.git.run_to_end(script, made.id, made.parent or repository.location.empty("tree"))


async def require_last_and_unpushed(repository: Repository, commit_id: str, branch: str) -> None:
    is_last = (await repository.head(), await repository.location.branch()) == (commit_id, branch)
    if await repository.merging() or not is_last:
        raise Declined(Say.NO_LONGER_THE_LAST_COMMIT)
    if await repository.git("for-each-ref", "--count=1", f"--contains={commit_id}", "refs/remotes"):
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
    return (
        (await repository.git("log", "-8", "--no-merges", "--format=%s"))
        .decode(errors="replace")
        .splitlines()
    )


# Choosing the files.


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


def _hidden_among(repository: Repository, names: Collection[str]) -> set[str]:
    screen, top = repository.place.screen(), repository.top
    return {name for name in names if screen.judge(top / name, files.status_in(top, name))}


def _start_of(top: Path, name: str) -> bytes:
    with suppress(OSError):
        return files.read(top, name, MAX_SCANNED).data
    return b""


def _with_markers(top: Path, status: Mapping[str, FileStatus]) -> list[str]:
    return [
        name for name, each in status.items() if each.is_conflicted and _MARKER.search(_start_of(top, name))
    ]


async def _secrets_in(repository: Repository, head: str, status: Mapping[str, FileStatus]) -> list[str]:
    """What is committed already is no news."""
    top = repository.top
    found = [name for name, each in status.items() if each.is_new and is_owner_only(name.split("/"))]

    def scan() -> dict[str, dict[int, bytes]]:
        return {
            name: lines
            for name in status
            if name not in found and (lines := secret_lines(_start_of(top, name)))
        }

    for name, lines in (await trio.to_thread.run_sync(scan)).items():
        if len(found) < MAX_WARNINGS:
            old = (
                b""
                if status[name].is_new
                else (await repository.git.attempt("cat-file", "blob", f"{head}:{name}"))[1]
            )
            found += [f"{name}:{number}" for number, line in lines.items() if line not in old]
    return found[:MAX_WARNINGS]


# Building the commit.


async def _stage(repository: Repository, git: Git, names: Sequence[str]) -> None:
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


def _copy(top: Path, names: Sequence[str], copies: Path) -> list[str]:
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


async def _entries(git: Git, names: Collection[str]) -> dict[str, str | None]:
    """For each of these files, its mode and id in that git's index."""
    rows = (row.partition("\t") for row in await git.names("ls-files", "-z", "--stage"))
    wanted: dict[str, str | None] = dict.fromkeys(names)
    return wanted | {name: facts.rpartition(" ")[0] for facts, _, name in rows if name in wanted}


async def _leave_staged_parts_out(
    repository: Repository, git: Git, names: Sequence[str], base: str
) -> dict[str, str | None]:
    """Take what the user has staged in these files out of the commit. Return what then keeps it staged."""
    if not names:
        return {}
    at_base = git.with_variables(GIT_INDEX_FILE=repository.scratch / "base-index")
    await at_base("read-tree", base)
    old, staged, whole = [await _entries(each, names) for each in (at_base, repository.git, git)]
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
    repository: Repository, plan: PlannedCommit, made: str, entries: Mapping[str, str | None], note: str
) -> None:
    git, location = repository.git, repository.location
    if (await repository.head(), await location.branch()) != (plan.head, plan.branch):
        raise Declined(Say.CHANGED_SINCE_SHOWN)
    before = await _entries(git, entries)
    script = _FINISH + " && git merge --quit" * bool(plan.merging)
    with trio.CancelScope(shield=True):
        try:
            await git.run_to_end(script, note, made, plan.head, feed=index_rows(entries, location))
        except Declined:
            if await repository.head() != made:
                await git.attempt("update-index", "-z", "--index-info", feed=index_rows(before, location))
                raise
        await git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")  # the files' times
