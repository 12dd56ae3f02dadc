"""Opening a pull request for a pushed branch: with `gh` or `glab`, or else as a link to a form."""

import re
from typing import NamedTuple
from urllib.parse import quote

import trio

from claw.texts import Say
from claw.workspace.git import Declined, run_program, without_passwords
from claw.workspace.pushes import PlannedPush
from claw.workspace.repository import Repository

MAX_SECONDS = 120
USUAL_DEFAULTS = ("main", "master")

_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?(scheme)(?P<port>:\d+)?/|:/?)(?P<path>[\w./~-]+?)(?:\.git)?/?"
)
# By a word in the site's name: its program, and the address of its form.
_SITES = {
    "github": ("gh", "compare/{branch}?expand=1"),
    "gitlab": ("glab", "-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}"),
    "gitee": ("", "compare/{base}...{branch}"),
    "bitbucket": ("", "pull-requests/new?source={branch}"),
}
# Gitea and most self-hosted sites say where their form is, in their answer to a push.
_OFFERED = re.compile(
    r"(?m)^remote:\s+(https?://[\w.:-]+/[\w./%~:=?&+-]*(?:pull|merge_req|compare)[\w./%~:=?&+-]*)"
)


class Forge(NamedTuple):
    """How a pull request can be opened."""

    link: str
    program: str = ""  # if it is installed
    project: str = ""  # its address on the site


def forge_of(repository: Repository, plan: PlannedPush, said: str = "") -> Forge | None:
    """`said` is the remote's answer to the push. None for the remote's main branch, or an unknown site."""
    if plan.branch == plan.default_branch or (not plan.default_branch and plan.branch in USUAL_DEFAULTS):
        return None
    offered = found[1] if (found := _OFFERED.search(said)) else ""
    # `insteadOf` may lead through a mirror, so the address in the config is looked at too.
    for address in filter(None, map(_ADDRESS.fullmatch, (plan.addresses[0], plan.urls[0]))):
        if site := next((name for name in _SITES if name in address["host"].lower()), None):
            program, form = _SITES[site]
            port = (address["port"] or "") if address["scheme"] == "https" else ""
            project = f"https://{address['host']}{port}/{address['path']}"
            form = form.format(branch=quote(plan.branch), base=quote(plan.default_branch or "master"))
            is_installed = program and repository.git.find(program)
            return Forge(offered or f"{project}/{form}", program if is_installed else "", project)
    return Forge(offered) if offered else None


async def open_pull_request(repository: Repository, plan: PlannedPush, forge: Forge) -> str:
    """Return its address. Its title and text come from the branch's commits. Raises `Declined`."""
    others = (f"--exclude={plan.target}", f"--remotes={plan.remote}")
    log = await repository.git("log", "-z", "-50", "--no-merges", "--format=%B", plan.head, "--not", *others)
    messages = [each.strip() for each in reversed(log.decode(errors="replace").split("\0")) if each.strip()]
    title, _, body = (messages[0] if messages else plan.branch).partition("\n")
    if len(messages) > 1:
        body = "\n".join(f"- {each.splitlines()[0]}" for each in messages)
    about = (f"--repo={forge.project}", f"--title={title[:200]}")
    asked: tuple[str, ...]
    if forge.program == "gh":
        asked = ("pr", "create", *about, f"--head={plan.branch}", f"--body={body.strip()[:20_000]}")
    else:
        text = f"--description={body.strip()[:20_000] or title[:200]}"
        asked = ("mr", "create", *about, f"--source-branch={plan.branch}", text, "--yes")
    git = repository.as_user()
    with trio.move_on_after(MAX_SECONDS):
        status, output, errors = await run_program(
            [git.find(forge.program) or "", *asked], git.folder, git.variables
        )
        said = without_passwords(output.decode(errors="replace")) + errors
        # If the branch has one already, they fail and name it.
        if found := re.search(r"https?://[\w.:-]+/[\w./~-]+/(?:pull|merge_requests)/\d+", said):
            return found[0]
        raise Declined(Say.PULL_REQUEST_FAILED, output=said or f"exit {status}", program=forge.program)
    raise Declined(Say.PULL_REQUEST_FAILED, output=f"no answer after {MAX_SECONDS} s", program=forge.program)
