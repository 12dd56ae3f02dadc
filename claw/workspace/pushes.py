"""Pushing a branch, and fetching what its upstream has gained. Nothing here ever forces.

git runs with the user's own logins, and so outside the sandbox. A remote on this machine is the exception if
an agent could have written it, since its hooks would run too. It needs no login, and is pushed to from
inside.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import trio
from msgspec import Struct

from claw.system.sandbox.disk import real
from claw.texts import Say
from claw.workspace import hooks
from claw.workspace.git import Declined, Git, agents_folders, leads_into, without_passwords
from claw.workspace.location import scratch_folder
from claw.workspace.repository import Repository
from claw.workspace.sandboxed import run_sandboxed

MAX_MINUTES = 10  # for one push or fetch
COMMITS_LISTED = 5

_NAME = re.compile(r"\w[\w./-]*")
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")


class Rejected(Declined):
    """The remote's branch has commits that ours lacks."""

    def __init__(self, target: str) -> None:
        super().__init__(Say.PUSH_REJECTED, target=target)


class PlannedPush(Struct, frozen=True):
    """What would go where."""

    branch: str  # the remote's
    own_branch: str
    other_upstream: str  # what the branch follows, if it is pushed elsewhere
    head: str
    remote: str
    urls: tuple[str, ...]  # as the config has them, so they may hold a password
    addresses: tuple[str, ...]  # where they lead, fit to be shown
    known: str  # the commit that the remote's branch was last seen at; empty if it is new
    count: int  # commits that the remote lacks
    subjects: tuple[str, ...]  # of the newest
    default_branch: str  # the remote's, if that is known

    @property
    def target(self) -> str:
        return f"{self.remote}/{self.branch}"


async def plan_push(repository: Repository) -> PlannedPush:
    """A branch goes to the one of the same name, unless `push.default` says otherwise. It is all local."""
    location, git = repository.location, repository.git
    branch, head = await location.branch(), await repository.head()
    if not (branch and head):
        raise Declined(Say.NOT_ON_A_BRANCH)
    remote, own = _remote_for(repository, branch), branch
    upstream = location.get(f"branch.{own}.merge").removeprefix("refs/heads/")
    is_there = location.get(f"branch.{own}.remote") == remote and _NAME.fullmatch(upstream)
    if is_there and location.get("push.default") in ("upstream", "tracking"):
        branch = upstream
    urls = _urls(repository, remote, "pushurl") or _urls(repository, remote, "url")
    await _define_remote(repository, remote, urls)
    addresses = (await repository.as_user().line("remote", "get-url", "--push", "--all", remote)).splitlines()
    known = await location.commit_of(f"refs/remotes/{remote}/{branch}")
    new = (head, "--not", known or f"--remotes={remote}")
    subjects = await git("log", f"-{COMMITS_LISTED}", "--format=%h %s", *new)
    default = await git.line("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")
    return PlannedPush(
        branch,
        own,
        f"{remote}/{upstream}" if is_there and upstream != branch else "",
        head,
        remote,
        tuple(urls),
        tuple(map(without_passwords, addresses)),
        known,
        int(await git.line("rev-list", "--count", *new)),
        tuple(subjects.decode(errors="replace").splitlines()),
        default.removeprefix(f"refs/remotes/{remote}/"),
    )


async def push(repository: Repository, plan: PlannedPush, *, runs_hooks: bool = True) -> str:
    """Return what the remote said. `plan` is from this same `repository`. Raises `Declined`."""
    ref, git = f"refs/heads/{plan.branch}", repository.as_user()
    if runs_hooks:
        news = os.fsencode(
            f"refs/heads/{plan.own_branch} {plan.head} {ref} {plan.known or '0' * len(plan.head)}\n"
        )
        await hooks.run_hook(repository, "pre-push", [plan.remote, plan.addresses[0]], news)
    asked = (*_PUSH, plan.remote, f"{plan.head}:{ref}")
    try:
        if untrusted := await trio.to_thread.run_sync(_agents_remotes, repository, plan.addresses):
            said = await _push_from_sandbox(repository, plan, untrusted)
        else:
            if _has_large_files(repository):
                await _move_large_files(repository, plan, "push", plan.head)
            said = await _over_network(repository, git, *asked)
    except Declined as why:
        if re.search(r"(?m)^!\t.*\t\[rejected\]", why.output):
            raise Rejected(plan.target) from None
        raise
    with trio.CancelScope(shield=True):
        await _note_pushed(repository, plan)
    return said


async def fetch(repository: Repository, plan: PlannedPush) -> str:
    """Return the commit that the remote's branch is at. `plan` is from this same `repository`."""
    git, tracking = repository.as_user(), f"refs/remotes/{plan.target}"
    options = ("--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
    await _over_network(
        repository, git, "fetch", *options, plan.remote, f"+refs/heads/{plan.branch}:{tracking}"
    )
    theirs = await repository.location.commit_of(tracking)
    if repository.uses_lfs and await repository.git.line("lfs", "ls-files", "--name-only", theirs):
        await _move_large_files(repository, plan, "fetch", theirs)
    return theirs


def _remote_for(repository: Repository, branch: str) -> str:
    location = repository.location
    keys = (each.key for each in location.settings)
    remotes = list(
        dict.fromkeys(key[7:-4] for key in keys if key.startswith("remote.") and key.endswith(".url"))
    )
    chosen = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    for name in (*map(location.get, chosen), "origin", *remotes[:1]):
        if name in remotes and _NAME.fullmatch(name):
            return name
    raise Declined(Say.NO_REMOTE)


def _urls(repository: Repository, remote: str, kind: str) -> list[str]:
    """git runs in another folder, so a relative path is made whole."""
    found = (each.value for each in repository.location.settings if each.key == f"remote.{remote}.{kind}")
    base = repository.location.common.parent if repository.location.common.name == ".git" else repository.top
    return [url if re.match(r"[^/]*:|~", url) else os.path.normpath(base / url) for url in found]


async def _define_remote(repository: Repository, remote: str, push_urls: Sequence[str]) -> None:
    """It fetches from where it pushes to, since a rejected push has to catch up with that branch."""
    own = {"mirror": "false", "fetch": f"+refs/heads/*:refs/remotes/{remote}/*"}
    rows = [*(("url", url) for url in push_urls), *own.items()]
    await repository.set_remote((f"remote.{remote}.{key}", value) for key, value in rows)


def _agents_remotes(repository: Repository, addresses: Sequence[str]) -> list[Path]:
    """Those that are on this machine, where an agent may have written."""
    paths = [
        unquote(re.sub("^file://[^/]*", "", each)) if each.startswith("file:") else each for each in addresses
    ]
    local = [Path(os.path.expanduser(each)) for each in paths if each.startswith(("/", "~"))]  # noqa: PTH111
    folders = [repository.place.folder, *agents_folders(repository.place.settings)]
    # git also tries these two names.
    if not any(leads_into(Path(f"{each}{end}"), folders) for each in local for end in ("", ".git", "/.git")):
        return []
    found = [real(each if each.exists() else f"{each}.git") for each in local]
    if len(found) < len(addresses) or not all(leads_into(each, folders) for each in found):
        raise Declined(Say.REMOTE_MISLEADS)
    return found


async def _push_from_sandbox(repository: Repository, plan: PlannedPush, remotes: Sequence[Path]) -> str:
    script = 'ref=$1; shift; git init -q --bare --template= --object-format="$FORMAT" || exit\n'
    script += 'git update-ref "${ref#*:}" "${ref%%:*}" || exit\n'
    script += 'mkdir lfs && ln -s "$LFS" lfs/objects || exit\n'
    large = 'git lfs push "file://$remote" "${ref%%:*}" && ' * _has_large_files(repository)
    script += f'for remote; do {large}git {" ".join(_PUSH)} "$remote" "$ref" || exit; done'
    argv = ["/bin/sh", "-c", script, "sh", f"{plan.head}:refs/heads/{plan.branch}", *map(str, remotes)]
    async with scratch_folder(repository.scratch) as git_dir:
        variables = {
            "GIT_DIR": str(git_dir),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{repository.location.common / "objects"}"',
            "FORMAT": repository.location.hash_name,
            "LFS": str(repository.location.common / "lfs/objects"),
            "LC_ALL": "C",
        }
        # Of one that has files checked out, only its Git folder.
        inner = (each / ".git" if (each / ".git/HEAD").exists() else each for each in remotes)
        writable = [each for each in inner if real(each) == each and (each / "HEAD").exists()]
        ran = await run_sandboxed(repository.place, argv, git_dir, variables, writable=[git_dir, *writable])
    if ran.status != 0:
        raise Declined(Say.REMOTE_FAILED, output=ran.output)
    return ran.output


def _has_large_files(repository: Repository) -> bool:
    return repository.uses_lfs and (repository.location.common / "lfs/objects").is_dir()


async def _move_large_files(repository: Repository, plan: PlannedPush, way: str, commit: str) -> None:
    """Git LFS would do this from a hook or a filter, which have no login."""
    git = repository.as_user()
    if plan.addresses[0].startswith(("/", "file:")):  # it would take `GIT_COMMON_DIR` for the remote's folder
        await trio.Path(repository.scratch, "HEAD").write_text(plan.head)
        variables = {name: value for name, value in git.variables.items() if name != "GIT_COMMON_DIR"}
        git = Git(git.folder, variables).with_variables(GIT_DIR=repository.scratch)
    await _over_network(repository, git, "lfs", way, plan.remote, commit)


async def _over_network(repository: Repository, git: Git, *arguments: str) -> str:
    with trio.move_on_after(MAX_MINUTES * 60):
        status, output, errors = await git.attempt(*arguments)
        said = without_passwords(output.decode(errors="replace")) + errors
        if status and (left_out := repository.left_out_settings):
            raise Declined(Say.REMOTE_FAILED_WITHOUT, output=said, settings=left_out)
        if status:
            raise Declined(Say.REMOTE_FAILED, output=said)
        return said
    raise Declined(Say.REMOTE_TOO_SLOW, minutes=MAX_MINUTES)


async def _note_pushed(repository: Repository, plan: PlannedPush) -> None:
    """As `git push --set-upstream` would. The push is made, so a failure here is not worth a word."""
    location, git = repository.location, repository.git
    await git.attempt("update-ref", "-m", "update by push", f"refs/remotes/{plan.target}", plan.head)
    if not location.get(f"branch.{plan.own_branch}.remote") and not (location.common / "config").is_symlink():
        unconfined = Git(git.folder, git.variables)
        for key, value in (("remote", plan.remote), ("merge", f"refs/heads/{plan.branch}")):
            await unconfined.attempt(
                "config", f"--file={location.common}/config", f"branch.{plan.own_branch}.{key}", value
            )
