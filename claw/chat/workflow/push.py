"""`/push`, and what follows it: a pull request, or an update from upstream."""

from contextlib import nullcontext
from functools import partial

import trio

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call, refusal
from claw.chat.job import Job
from claw.chat.workflow.check import refuse_for_hook
from claw.chat.workflow.job import Work, WorkJob, code_in, job_for_button
from claw.chat.workflow.merge import after_merge, resolve_choice, take_back
from claw.chat.workflow.open_choices import Choice
from claw.chat.workflow.wording import as_list, explain, in_a_row
from claw.texts import Say, paragraphs, sentences
from claw.workspace import hooks, merges, pushes
from claw.workspace.commits import SigningFailed
from claw.workspace.git import Declined
from claw.workspace.hooks import HookFailed
from claw.workspace.merges import Conflict
from claw.workspace.pull_requests import Forge, forge_of, open_pull_request
from claw.workspace.pushes import PlannedPush, Rejected
from claw.workspace.repository import Repository, open_repository
from claw.workspace.sandboxed import NoSandbox


def push(call: Call) -> Job:
    if code_in(call.argument):
        return job_for_button(call, "push")
    if call.argument:
        return refusal(call, call.chat.text(Say.PUSH_TAKES_NOTHING))
    return WorkJob(call, "push", _show)


async def push_offer(work: Work, repository: Repository) -> tuple[str, Choice]:
    """A question that says what would go where, and the button that pushes just that. Raises `Declined`."""
    plan = await pushes.plan_push(repository)
    return paragraphs(_describe(work.chat, plan), work.chat.text(Say.ASK_PUSH)), _push_choice(plan)


def _push_choice(plan: PlannedPush) -> Choice:
    return Choice(Say.PUSH, "push", partial(_push, shown=plan))


def _describe(chat: Chat, plan: PlannedPush) -> str:
    phrase = Say.PUSH_WOULD_ADD if plan.known else Say.PUSH_WOULD_CREATE
    heading = chat.text(phrase, target=chat.name(plan.target), address=in_a_row(chat, plan.addresses[:2]))
    if plan.other_upstream:
        heading = sentences(chat.text(Say.FOLLOWS_ANOTHER, upstream=chat.name(plan.other_upstream)), heading)
    return paragraphs(heading, as_list(chat, [chat.name(each[:80]) for each in plan.subjects], plan.count))


async def _show(work: Work) -> None:
    chat = work.chat
    async with open_repository(work.place, to_write=False) as repository:
        plan, uncommitted = await pushes.plan_push(repository), len(await repository.status())
        left_out = chat.text(Say.UNCOMMITTED_NOT_PUSHED, count=uncommitted) if uncommitted else ""
        if plan.known and not plan.count:
            said = sentences(chat.text(Say.NOTHING_TO_PUSH, target=chat.name(plan.target)), left_out)
            _end_with_forge(work, said, plan, forge_of(repository, plan))
        else:
            work.end(paragraphs(_describe(chat, plan), left_out), chat.text(Say.ASK_PUSH), _push_choice(plan))


async def _as_shown(repository: Repository, shown: PlannedPush) -> PlannedPush:
    plan = await pushes.plan_push(repository)
    if (plan.head, plan.target, plan.addresses) != (shown.head, shown.target, shown.addresses):
        raise Declined(Say.CHANGED_SINCE_SHOWN)
    return plan


async def _push(work: Work, *, shown: PlannedPush, runs_hooks: bool = True) -> None:
    chat = work.chat
    async with open_repository(work.place) as repository:
        plan = await _as_shown(repository, shown)
        try:
            has_hook = runs_hooks and hooks.hooks_among(repository, ["pre-push"])
            async with work.undoable() if has_hook else nullcontext():
                answer = await pushes.push(repository, plan, runs_hooks=runs_hooks)
        except Rejected as why:
            work.refuse(
                why, chat.text(Say.ASK_UPDATE), Choice(Say.UPDATE, "push", partial(_update, shown=plan))
            )
        except (HookFailed, NoSandbox) as why:
            without = Choice(Say.PUSH_WITHOUT_HOOKS, "push", partial(_push, shown=plan, runs_hooks=False))
            hook = "The Git hook that runs before each push"
            refuse_for_hook(work, why, hook, chat.text(Say.NOT_PUSHED), without if runs_hooks else None)
        else:
            said = sentences(
                chat.text(Say.PUSHED, target=chat.name(plan.target)),
                "" if runs_hooks else chat.text(Say.HOOKS_SKIPPED),
            )
            _end_with_forge(work, said, plan, forge_of(repository, plan, answer))


def _end_with_forge(work: Work, said: str, plan: PlannedPush, forge: Forge | None) -> None:
    chat = work.chat
    if forge and forge.program:
        choice = Choice(Say.OPEN_PULL_REQUEST, "push", partial(_open_pull_request, shown=plan, forge=forge))
        work.end(said, chat.text(Say.ASK_PULL_REQUEST), choice)
    else:
        work.end(paragraphs(said, chat.text(Say.PULL_REQUEST_LINK, link=forge.link) if forge else ""))


async def _open_pull_request(work: Work, *, shown: PlannedPush, forge: Forge) -> None:
    chat = work.chat
    async with open_repository(work.place, to_write=False) as repository:
        try:
            link = await open_pull_request(repository, await _as_shown(repository, shown), forge)
        except Declined as why:
            raise Refused(
                paragraphs(explain(chat, why), chat.text(Say.PULL_REQUEST_LINK, link=forge.link))
            ) from None
        work.end(chat.text(Say.PULL_REQUEST_OPENED, link=link))


async def _update(work: Work, *, shown: PlannedPush, signs: bool = True) -> None:
    """It merges, so no commit is rewritten."""
    chat, target = work.chat, work.chat.name(shown.target)
    async with open_repository(work.place) as repository:
        theirs = await pushes.fetch(repository, plan := await _as_shown(repository, shown))
        try:
            merged = await merges.merge(repository, theirs, f"Merge branch '{plan.target}'", signs=signs)
        except Conflict as why:
            work.refuse(why, chat.text(Say.ASK_RESOLVE), resolve_choice(plan.head, theirs, plan.target))
            return
        except SigningFailed as why:
            unsigned = Choice(Say.MERGE_UNSIGNED, "push", partial(_update, shown=plan, signs=False))
            work.refuse(why, chat.text(Say.ASK_WHAT_NEXT), unsigned)
            return
        notes = await after_merge(work, repository, merged) if merged else []
        said = chat.text(Say.UPDATED, target=target, count=merged.commits if merged else 0)
        with trio.CancelScope(shield=True):
            asked, again = await push_offer(work, repository)
        back = (
            [Choice(Say.TAKE_BACK, "merge", partial(take_back, merged=merged, in_project=False))]
            if merged and merged.new != theirs
            else []
        )
        work.end(paragraphs(said, *notes), asked, again, *back)
