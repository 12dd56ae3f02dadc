"""`/commit`, and the agent's `commit` tool."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.job import Job
from claw.chat.parsing import first_word, tidy, unquoted
from claw.chat.workflow.check import refuse_for_hook
from claw.chat.workflow.commit_messages import MAX_PROPOSAL, clean_message, propose_message
from claw.chat.workflow.job import Work, WorkJob, code_in, job_for_button
from claw.chat.workflow.merge import merge_choice
from claw.chat.workflow.open_choices import Choice
from claw.chat.workflow.push import push_offer
from claw.chat.workflow.wording import ROWS, as_list, explain, in_a_row, names_as_list
from claw.core.inbound import Event
from claw.core.turns import ToolResult
from claw.delivery.markdown import code_block
from claw.texts import Phrase, Say, paragraphs, sentences
from claw.workspace import commits, hooks
from claw.workspace.commit_plans import PlannedCommit, plan_commit
from claw.workspace.commits import Committed, SigningFailed
from claw.workspace.git import Declined
from claw.workspace.hooks import HookFailed
from claw.workspace.repository import FileStatus, Repository, open_repository
from claw.workspace.sandboxed import NoSandbox

OUTPUT_FOR_AGENT = 20_000  # characters at the end of a hook's
STATE_LENGTH = 10  # of a `fingerprint`; the code of a choice is shorter
ALL = ("all", "--all", "-a", "全部", "所有")


class _Request(Struct, frozen=True):
    """What someone has asked to commit."""

    message: str = ""
    takes_all: bool = False
    runs_hooks: bool = True
    signs: bool = True
    state: str = ""  # of the chat's files, when a Commit button was shown
    agreed: PlannedCommit | None = None  # what the person has seen and confirmed


def commit(call: Call) -> Job:
    code = code_in(call.argument)
    if code and len(code) != STATE_LENGTH:
        return job_for_button(call, "commit")
    return WorkJob(call, "commit", partial(_commit, request=_read(call.argument)))


def _read(argument: str) -> _Request:
    request = _Request()
    while argument:
        word, rest = first_word(argument)
        option = re.sub("^[—–]", "--", tidy(word))  # as a phone's keyboard writes two hyphens
        if option == "--":  # as in git, what follows is no option
            return replace(request, message=clean_message(rest))
        if len(code := code_in(word)) == STATE_LENGTH:
            request = replace(request, state=code)
        elif option in (*ALL, "-am") and not request.takes_all:
            request = replace(request, takes_all=True)
        elif option in ("--no-verify", "--no-gpg-sign"):
            request = replace(request, **{"runs_hooks" if option == "--no-verify" else "signs": False})
        elif option != "-m":
            break
        argument = rest
    return replace(request, message=clean_message(unquoted(argument)))


async def _commit(work: Work, *, request: _Request) -> None:
    chat = work.chat
    async with open_repository(work.place) as repository:
        plan, doubt = await _plan(work, repository, takes_all=request.takes_all)
        is_stale = request.agreed not in (None, plan)
        if request.state:
            is_stale = request.state != await work.checkpoints(lambda folder: folder.state_of(chat.key))
        # "/commit all tests pass" may not have meant all files, so that is always shown first.
        is_plain = bool(request.message or request.state) and not (request.takes_all or is_stale)
        await commits.identity(repository)
        message = request.message or await propose_message(work, repository, plan)
        request, is_agreed = replace(request, message=message, state="", agreed=plan), request.agreed == plan
        if not is_agreed and (doubt or plan.secrets or not is_plain):
            notes = [
                chat.text(each) for each in (Say.CHANGED_SINCE_BUTTON if is_stale else None, doubt) if each
            ]
            label = Say.COMMIT_ANYWAY if plan.secrets else Say.COMMIT
            choice = Choice(label, "commit", partial(_commit, request=request))
            work.end(paragraphs(*notes, _preview(chat, plan, message)), chat.text(Say.ASK_COMMIT), choice)
            return
        has_hooks = request.runs_hooks and hooks.hooks_among(repository, hooks.COMMIT_HOOKS)
        async with work.undoable() if has_hooks else nullcontext():
            if made := await _commit_or_refuse(work, repository, plan, request):
                with trio.CancelScope(shield=True):
                    asked, choices = await _after_commit(work, repository, made)
                work.end(_report(chat, repository, plan, made, request), asked, *choices)


async def commit_for_agent(work: Work, message: str, steers: Sequence[Event]) -> ToolResult:
    """The tool. It commits only what needs no question. The chat is told, and is offered the push."""
    chat, store, request = work.chat, work.services.store, _Request(clean_message(message) or "-")
    authors = [work, *(replace(work, event=each) for each in steers)]
    if not await store.retry(lambda: all(each.is_from_approver for each in authors)):
        return ToolResult("Only the bot's owner and approvers may commit. Tell the user.", ok=False)
    try:
        async with open_repository(work.place) as repository:
            plan, doubt = await _plan(work, repository, takes_all=False)
            if doubt or plan.secrets:
                why = doubt.english if doubt else f"These look like secrets: {', '.join(plan.secrets)}."
                return ToolResult(f"Nothing was committed. {why} The user can decide with /commit.", ok=False)
            made = await commits.commit(repository, plan, request.message)
            with trio.CancelScope(shield=True):
                asked, choices = await _after_commit(work, repository, made)
            for item in (_report(chat, repository, plan, made, request), work.offer(asked, choices)):
                store.save(chat.key, partial(chat.reply, work.event, item))
    except HookFailed as why:
        return ToolResult(
            f"A hook failed, so nothing was committed:\n{why.output[-OUTPUT_FOR_AGENT:]}", ok=False
        )
    except Declined as why:
        return ToolResult(explain(chat, why), ok=False)
    except Refused as why:
        return ToolResult(str(why), ok=False)
    return ToolResult(f"Committed {made.id[:10]}. Only the user can push it.")


async def _plan(
    work: Work, repository: Repository, *, takes_all: bool
) -> tuple[PlannedCommit, Phrase | None]:
    """Also why a person has to see its files first, if they do. Raises `Refused` if there are none."""
    chat, own = work.chat, None
    if work.project.workflow.undo:
        own = await work.checkpoints(lambda folder: folder.changed_by(chat.key))
    plan = await plan_commit(repository, own.changed if own and not takes_all else None)
    if plan.merging:
        return plan, Say.FINISHES_A_MERGE
    if not plan.files:
        said = Say.NOTHING_OF_THIS_CHAT if plan.others else Say.NOTHING_TO_COMMIT
        raise Refused(paragraphs(chat.text(said, count=len(plan.others)), *_left_out(chat, plan, 0)))
    if takes_all or (own and not own.may_have_others):
        return plan, None
    return plan, Say.MAY_HAVE_OTHERS_CHANGES if own else Say.CANNOT_TELL_FILES


async def _commit_or_refuse(
    work: Work, repository: Repository, plan: PlannedCommit, request: _Request
) -> Committed | None:
    """Hooks and signing are left out only if the person then says so."""

    async def again(work: Work, **changes: bool) -> None:
        await _commit(work, request=replace(request, **changes))

    try:
        return await commits.commit(
            repository, plan, request.message, runs_hooks=request.runs_hooks, signs=request.signs
        )
    except (HookFailed, NoSandbox) as why:
        without = Choice(Say.COMMIT_WITHOUT_HOOKS, "commit", partial(again, runs_hooks=False))
        hook, asked = "A Git hook that runs before each commit", work.chat.text(Say.NOT_COMMITTED)
        refuse_for_hook(work, why, hook, asked, without if request.runs_hooks else None)
    except SigningFailed as why:
        unsigned = Choice(Say.COMMIT_UNSIGNED, "commit", partial(again, signs=False))
        work.refuse(why, work.chat.text(Say.NOT_COMMITTED), unsigned)
    return None


async def _after_commit(work: Work, repository: Repository, made: Committed) -> tuple[str, list[Choice]]:
    """Return the question that follows a commit, and its buttons."""
    names = {name.removeprefix(repository.prefix) for name in made.files}
    with suppress(Declined):
        await work.checkpoints(lambda folder: folder.note_committed(work.chat.key, names))
    asked, choices = work.chat.text(Say.ASK_WHAT_NEXT), []
    with suppress(Declined):
        asked, push = await push_offer(work, repository)
        choices.append(push)
    if work.project.branch:
        with suppress(Declined):
            choices.append(await merge_choice(work, made.id))
    if not made.is_merge:
        choices.append(Choice(Say.TAKE_BACK, "commit", partial(_take_back, made=made)))
    return asked, choices


async def _take_back(work: Work, *, made: Committed) -> None:
    async with open_repository(work.place) as repository:
        await commits.take_back(repository, made)
        names = [name.removeprefix(repository.prefix) for name in made.files]
    with trio.CancelScope(shield=True), suppress(Declined):
        await work.checkpoints(lambda folder: folder.note_uncommitted(work.chat.key, names))
    work.end(work.chat.text(Say.COMMIT_TAKEN_BACK, id=made.id[:7]))


# What the chat is told.


def _preview(chat: Chat, plan: PlannedCommit, message: str) -> str:
    rows = [chat.name(name) + _mark(chat, status) for name, status in islice(plan.files.items(), ROWS)]
    return paragraphs(
        chat.text(Say.COMMIT_WOULD_TAKE, branch=chat.name(plan.branch or "HEAD")),
        as_list(chat, rows, len(plan.files)),
        code_block(message[:MAX_PROPOSAL]),
        chat.text(Say.LOOKS_LIKE_SECRETS, files=in_a_row(chat, plan.secrets)) if plan.secrets else "",
        *_left_out(chat, plan, len(plan.others)),
    )


def _mark(chat: Chat, status: FileStatus) -> str:
    if status.is_conflicted:
        return chat.text(Say.MARK_HAD_CONFLICT)
    return chat.text(Say.MARK_DELETED) if status.is_deleted else chat.text(Say.MARK_NEW) * status.is_new


def _report(
    chat: Chat, repository: Repository, plan: PlannedCommit, made: Committed, request: _Request
) -> str:
    is_unsigned = not request.signs and repository.location.is_set("commit.gpgsign")
    said = sentences(
        chat.text(Say.COMMITTED, id=made.id[:7], branch=chat.name(made.branch or "HEAD")),
        "" if request.runs_hooks else chat.text(Say.HOOKS_SKIPPED),
        chat.text(Say.IS_UNSIGNED) if is_unsigned else "",
    )
    files = names_as_list(chat, made.files)
    left_out = _left_out(chat, plan, len(plan.others.difference(made.files)))
    return paragraphs(said, code_block(made.message[:MAX_PROPOSAL]), files, *left_out)


def _left_out(chat: Chat, plan: PlannedCommit, others: int) -> list[str]:
    return [
        chat.text(Say.OTHER_FILES_LEFT, count=others) if others else "",
        chat.text(Say.HIDDEN_NOT_COMMITTED, files=in_a_row(chat, plan.hidden)) if plan.hidden else "",
        chat.text(Say.NESTED_NOT_COMMITTED, folders=in_a_row(chat, plan.nested)) if plan.nested else "",
    ]
