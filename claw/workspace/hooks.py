"""Running a repository's hooks and filters, which are the project's code, in the chat's sandbox.

They expect to write in `.git`, as `git stash` does. So they get a stand-in for it, which borrows the real
one's objects and settings. Nothing in the stand-in is trusted afterwards: claw reads back only a commit's
message, the names of the files that a hook has staged, and what a filter made of a file.
"""

import hashlib
import os
import stat
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import trio

from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import MAX_OUTPUT, Declined, nul_joined
from claw.workspace.location import scratch_folder
from claw.workspace.repository import FileStatus, Repository, config_text, index_rows
from claw.workspace.sandboxed import run_sandboxed

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")

_OWN = ("HEAD", "config", "index", "objects", "refs", "logs", "packed-refs", "reftable", "worktrees", "lfs")
_COMMIT = """
git update-index -q --refresh
git commit --quiet --no-gpg-sign --allow-empty --cleanup=whitespace --file="$GIT_DIR/claw-draft" || exit
git log -1 --no-show-signature --format=%B >"$GIT_DIR/claw-message" || exit
git diff-tree -r -z --name-only --no-renames "$1" HEAD >"$GIT_DIR/claw-staged"
"""
_CLEAN = """
number=0
for name; do
    id=$(git hash-object -w -- "$name") && git cat-file blob "$id" >"$GIT_DIR/claw-$number" || exit
    number=$((number + 1))
done
"""


class HookFailed(Declined):
    """A hook has said no."""

    def __init__(self, names: Sequence[str], output: str) -> None:
        super().__init__(Say.HOOK_FAILED, output=output, hooks=names)


class AfterHooks(NamedTuple):
    """What the hooks have made of a commit."""

    message: str
    staged: list[str]  # the files that they have changed or added


def hooks_among(repository: Repository, names: Sequence[str]) -> list[str]:
    """Those that the repository has. It reads the disk."""
    folder = _hooks_folder(repository)
    in_config = {each.value for each in repository.location.settings if each.key.startswith("hook.")}
    return [name for name in names if name in in_config or _is_program(folder / name)]


async def run_commit_hooks(
    repository: Repository, tree: str, message: str, who: dict[str, str]
) -> AfterHooks:
    """Commit a tree in the stand-in, with all its hooks. `who` are the variables of the user's identity."""
    async with _stand_in(repository, tree) as git_dir:
        await trio.Path(git_dir, "claw-draft").write_text(message, errors="replace")
        if failure := await _run(repository, git_dir, _COMMIT, [tree], who):
            raise HookFailed(hooks_among(repository, COMMIT_HOOKS[:3]), failure)
        said, staged = [await _read(git_dir, name) for name in ("claw-message", "claw-staged")]
    return AfterHooks(said.decode(errors="replace").replace("\0", ""), os.fsdecode(staged).split("\0")[:-1])


async def run_hook(repository: Repository, name: str, arguments: Sequence[str], feed: bytes = b"") -> None:
    """Run one hook, if the repository has it. Raises `HookFailed` or `NoSandbox`."""
    if _is_program(hook := _hooks_folder(repository) / name):
        async with _stand_in(repository, await repository.head()) as git_dir:
            script = 'git update-index -q --refresh </dev/null; exec "$@"'
            if failure := await _run(repository, git_dir, script, [str(hook), *arguments], feed=feed):
                raise HookFailed([name], failure)


async def run_filters(repository: Repository, names: Collection[str]) -> None:
    """Let the repository's `git` know what the filters make of these files, as they are now."""
    top, filtered = repository.top, await repository.filtered(names)
    present = [
        name for name in filtered if (each := files.status_in(top, name)) and stat.S_ISREG(each.st_mode)
    ]
    if not present:
        return

    def keep_results(git_dir: Path) -> None:
        for number, name in enumerate(present):
            raw, cleaned = (
                files.read(top, name, MAX_OUTPUT),
                files.read(git_dir, f"claw-{number}", MAX_OUTPUT),
            )
            key = hashlib.new(repository.location.hash_name, b"blob %d\0" % len(raw.data) + raw.data)
            (repository.scratch / f"cleaned-{key.hexdigest()}").write_bytes(cleaned.data)

    async with _stand_in(repository, await repository.head()) as git_dir:
        if failure := await _run(repository, git_dir, _CLEAN, present):
            raise Declined(Say.FILTER_FAILED, output=failure)
        await trio.to_thread.run_sync(keep_results, git_dir)


async def filtered_status(repository: Repository) -> dict[str, FileStatus]:
    """As `Repository.status`, which may take a file for changed only because it has a filter."""
    if not await repository.filtered(status := await repository.status()):
        return status
    with suppress(Declined):
        await run_filters(repository, status)
    return await repository.status()


async def smudge(repository: Repository, names: Collection[str]) -> None:
    """Check those of these files out again that have a filter, this time through it."""
    if not (filtered := await repository.filtered(names)):
        return
    rows = await repository.git.names("ls-files", "-z", "--stage", "--", *filtered)
    entries = {name: facts.rpartition(" ")[0] for row in rows for facts, _, name in [row.partition("\t")]}
    async with _stand_in(repository, "") as git_dir:
        script = "git update-index -z --index-info && git checkout-index --force --all"
        failure = await _run(repository, git_dir, script, [], feed=index_rows(entries, repository.location))
    # The index would go on knowing each file by the size that it had without the filter.
    await repository.git("update-index", "-z", "--index-info", feed=nul_joined(rows))
    if not failure:
        await run_filters(repository, filtered)
        await repository.git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
    if failure:
        raise Declined(Say.FILTER_FAILED, output=failure)


def _hooks_folder(repository: Repository) -> Path:
    location = repository.location
    if not (named := location.get("core.hookspath")):
        return location.common / "hooks"
    folder = location.top / os.path.expanduser(named)  # noqa: PTH111 - it never raises
    # Husky's folder is not committed, so a worktree would otherwise be without hooks.
    return folder if os.path.lexists(folder) else location.common.parent / named


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)  # noqa: PTH113 - it never raises


@asynccontextmanager
async def _stand_in(repository: Repository, tree: str) -> AsyncIterator[Path]:
    """A Git folder with the real one's branches, and with this tree in its index."""
    git, location = repository.git, repository.location
    refs = await git(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"
    )
    branch = await location.branch()
    head = f"ref: refs/heads/{branch}" if branch else await repository.head()
    async with scratch_folder(repository.scratch) as git_dir:
        await trio.to_thread.run_sync(_fill, repository, git_dir, head, refs)
        if tree:
            await git.with_variables(GIT_INDEX_FILE=git_dir / "index")("read-tree", tree)
        yield git_dir


def _fill(repository: Repository, git_dir: Path, head: str, refs: bytes) -> None:
    location = repository.location
    for name in ("refs", "objects/info"):
        (git_dir / name).mkdir(parents=True)
    (git_dir / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    (git_dir / "packed-refs").write_bytes(refs)
    (git_dir / "objects/info/alternates").write_bytes(bytes(location.common / "objects"))
    for entry in location.common.iterdir():  # such as git-crypt's keys
        if entry.name not in _OWN and (entry.is_dir() or entry.name == "shallow"):
            (git_dir / entry.name).symlink_to(entry)
    settings = {
        "include.path": str(location.common / "config"),
        "core.repositoryformatversion": "1",
        "extensions.objectformat": location.hash_name,
        "core.bare": "false",
        "core.worktree": str(location.top),
        "core.hookspath": str(_hooks_folder(repository)),
        "gc.auto": "0",
        "maintenance.auto": "false",
    }
    (git_dir / "config").write_bytes(config_text(settings.items()))


async def _run(
    repository: Repository,
    git_dir: Path,
    script: str,
    arguments: Sequence[str],
    variables: dict[str, str] | None = None,
    feed: bytes = b"",
) -> str:
    """What it printed if it failed, or else nothing."""
    # claw uploads Git LFS's files itself, since the sandbox has no login for that.
    variables = {**(variables or {}), "GIT_DIR": str(git_dir), "GIT_LFS_SKIP_PUSH": "1", "NO_COLOR": "1"}
    argv = ["/bin/sh", "-c", script, "sh", *arguments]
    ran = await run_sandboxed(
        repository.place, argv, repository.top, variables, writable=[git_dir], feed=feed
    )
    ending = "out of time" if ran.status is None else f"exit {ran.status}"
    return "" if ran.status == 0 else ran.output.strip() or ending


async def _read(git_dir: Path, name: str) -> bytes:
    return (await trio.to_thread.run_sync(files.read, git_dir, name, MAX_OUTPUT)).data
