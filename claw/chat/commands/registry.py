"""The list of chat commands, and the choice of a job for each message.

A new command is one function, its phrases and its help in `claw.texts`, and an entry in `COMMANDS`.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands import (
    access,
    agent,
    app_requests,
    choices,
    files,
    login,
    model,
    queue,
    retry,
    status,
)
from claw.chat.commands.job import Call, CommandJob, Result, refusal
from claw.chat.commands.stop import is_stale_stop, is_stop, stop_job
from claw.chat.foreign_commands import is_well_known
from claw.chat.job import Activity, Job, Work
from claw.chat.joining import Companion, parts_of
from claw.chat.offers import Retried, is_failed_task
from claw.chat.parsing import command_in, nearest, needs_senders_rights, slash_word_in, tidy
from claw.chat.revisions import Revisions
from claw.chat.roundtable import commands as roundtable
from claw.chat.services import Services
from claw.chat.turn import own_commands, planning
from claw.chat.turn.answering import Answering, answer, answering
from claw.chat.turn.approvals import answer_approval
from claw.chat.turn.job import Turn
from claw.chat.turn.pending import FilesJob, files_on_their_way
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.steering import Steering
from claw.core.inbound import AppRequest, Deletion, Edit, Message
from claw.core.triggers import Triggered
from claw.texts import Say
from claw.texts.help import COMMAND_HELP

MakeJob = Callable[[Call], Job]


class Command(Struct, frozen=True):
    """A chat command: the job that it becomes."""

    make_job: MakeJob
    warns_of_files: bool = True  # files that come with it are left out, and the chat is told


def at_once(answer: Callable[[Call], Result], *, needs_project: bool = True) -> MakeJob:
    """A command that is answered even while a turn runs."""
    return partial(_command_job, answer, needs_project, False)


def queued(answer: Callable[[Call], Result]) -> MakeJob:
    """A command that waits in the queue, so that "task, /new, task" means what it says."""
    return partial(_command_job, answer, True, True)


def setting(answer: Callable[[Call], Result], *, needs_project: bool = True) -> MakeJob:
    """A command that shows a choice at once, and with an argument waits in the queue to change it."""
    return lambda call: _command_job(answer, needs_project, bool(call.argument), call)


def on_demand(module: str, function: str) -> Callable[[Call], Any]:
    """A function whose module of `claw.chat` is imported at its first use, to keep an idle claw small."""
    return lambda call: getattr(import_module(f"claw.chat.{module}"), function)(call)


def _command_job(answer: Callable[[Call], Result], needs_project: bool, queues: bool, call: Call) -> Job:
    def run(activity: Activity) -> Result:
        if queues and not call.services.roster(call.chat).allows(call.message.ref.sender):
            raise Refused(call.chat.text(Say.NOT_RUN, why=call.chat.text(Say.SENDER_REVOKED)))
        if needs_project:
            call.choices.require_project()
        return answer(replace(call, activity=activity))

    return CommandJob(call.store, call.chat, call.message, run, queues=queues)


def _stop(call: Call) -> Job:
    if not is_stop(call.message):
        return queue.cancel(call, tidy(call.argument))
    if is_stale_stop(call.message, call.activity):
        return refusal(call, call.chat.text(Say.STALE_BUTTON))
    return stop_job(call.services, call.chat, call.message, call.activity)


def _model(call: Call) -> Job:
    return _command_job(model.model, True, not model.only_lists(call), call)


def _steer(call: Call) -> Job:
    if not call.argument or call.message.pressed:
        return refusal(call, call.chat.text(Say.STEER_USAGE))
    prompt, running = Prompt.from_message(call.message, call.argument), call.activity.current
    if running and running.is_working and running.refuses_steering:
        return refusal(call, call.chat.text(running.refuses_steering))
    if isinstance(running, Turn) and not is_failed_task(call.message):
        running.share_purpose(call.message)
    # Files cannot join a running turn.
    if not isinstance(running, Turn) or prompt.files or is_failed_task(call.message):
        return _prompt_job(call.services, call.chat, prompt, call.activity)
    return Steering(call.services, call.chat, prompt, files_on_their_way(call.activity), running)


def _answer_approval(call: Call, *, allow: bool) -> str | None:
    roster, questions = call.services.roster(call.chat), call.services.questions
    return answer_approval(questions, call.chat, roster, call.message, call.argument, allow=allow)


def _more(call: Call) -> str | None:
    """The rest of the reply is answer enough."""
    return None if call.chat.resume_flood() else call.chat.text(Say.NOTHING_MORE)


_allow, _deny = partial(_answer_approval, allow=True), partial(_answer_approval, allow=False)

COMMANDS = {
    "status": Command(at_once(status.status, needs_project=False)),
    "stop": Command(_stop, warns_of_files=False),
    "more": Command(at_once(_more, needs_project=False)),
    "steer": Command(_steer, warns_of_files=False),
    "queue": Command(queue.queue),
    "retry": Command(retry.retry),
    "allow": Command(at_once(_allow, needs_project=False)),
    "deny": Command(at_once(_deny, needs_project=False)),
    "answer": Command(at_once(answer, needs_project=False)),
    "plan": Command(planning.plan, warns_of_files=False),
    "approve": Command(planning.approve, warns_of_files=False),
    "revise": Command(planning.revise, warns_of_files=False),
    "review": Command(own_commands.review, warns_of_files=False),
    "compact": Command(own_commands.compact),
    "new": Command(queued(on_demand("commands.threads", "new"))),
    "sessions": Command(at_once(on_demand("commands.threads", "sessions"))),
    "switch": Command(queued(on_demand("commands.threads", "switch"))),
    "delete": Command(queued(on_demand("commands.threads", "delete"))),
    "project": Command(setting(choices.project, needs_project=False)),
    "handoff": Command(queued(on_demand("commands.handover", "hand_off"))),
    "agent": Command(setting(agent.agent)),
    "usage": Command(at_once(on_demand("commands.usage", "usage"))),
    "login": Command(login.login),
    "route": Command(setting(choices.route)),
    "coder": Command(setting(choices.coder)),
    "model": Command(_model),
    "access": Command(setting(access.access)),
    "schedule": Command(on_demand("schedules.commands", "schedule")),
    "race": Command(on_demand("race.commands", "race"), warns_of_files=False),
    "roundtable": Command(roundtable.start),
    "continue": Command(roundtable.next_round),
    "finish": Command(roundtable.finish),
    "get": Command(at_once(files.get)),
    "diff": Command(on_demand("workflow.diff", "diff")),
    "undo": Command(on_demand("workflow.undo", "undo")),
    "redo": Command(on_demand("workflow.undo", "redo")),
    "check": Command(on_demand("workflow.check", "check")),
    "branch": Command(on_demand("workflow.branch", "branch")),
    "commit": Command(on_demand("workflow.commit", "commit")),
    "merge": Command(on_demand("workflow.merge", "merge")),
    "push": Command(on_demand("workflow.push", "push")),
    "listen": Command(at_once(choices.listen, needs_project=False)),
    "help": Command(at_once(on_demand("commands.help", "show_help"), needs_project=False)),
}
ALIASES = {alias: each.name for each in COMMAND_HELP.values() for alias in each.aliases}


def is_command(message: Message) -> bool:
    """Whether it is one of claw's commands. Any other `/word` is for the agent."""
    typed = command_in(message)
    return typed is not None and (typed.name == "pair" or ALIASES.get(typed.name, typed.name) in COMMANDS)


def job_for(services: Services, chat: Chat, work: Work, activity: Activity) -> Job:
    """The job for anything that has passed the gate."""
    revisions = Revisions(services, chat, activity, partial(_revised_job, services, chat, activity))
    match work:
        case Triggered():
            from claw.chat.turn.triggered import triggered_turn  # most claws never need it

            return triggered_turn(services, chat, work)
        case AppRequest():
            return app_requests.job_for(services, chat, work, activity)
        case Companion():
            return revisions.for_companion(work)
        case Edit():
            return revisions.for_edit(work)
        case Deletion():
            return revisions.for_deletion(work)
    may_answer = not (is_command(work) or isinstance(work, Retried) or _is_meant_as_command(work))
    reply = answering(services, chat, work, activity) if may_answer else None
    return reply or _message_job(services, chat, work, activity)


def _is_meant_as_command(message: Message) -> bool:
    """`/stpo` or `/exit` must not be taken for the answer to a question, though `/tmp` can be one."""
    word = slash_word_in(message)
    return word is not None and (is_well_known(word) or nearest(word.name, COMMANDS) is not None)


def _revised_job(services: Services, chat: Chat, now: Activity, message: Message, ahead: Activity) -> Job:
    """A changed answer is still one, and a task that was sent before a question never becomes one."""
    for job in now.jobs:
        if isinstance(job, Answering) and job.event.ref == message.ref and not is_command(message):
            return job.with_message(message)
    return _message_job(services, chat, message, ahead)


def _message_job(services: Services, chat: Chat, message: Message, activity: Activity) -> Job:
    typed, prompt = command_in(message), Prompt.from_message(message)
    if typed and (command := COMMANDS.get(ALIASES.get(typed.name, typed.name))):
        call = Call(message, typed.argument, chat, activity, services)
        is_anothers = any(part.ref.sender != message.ref.sender for part in parts_of(message))
        if is_anothers and needs_senders_rights(message):
            # It would have the rights of whoever sent the `/retry`, who may be the owner.
            return refusal(call, chat.text(Say.ANOTHERS_COMMAND))
        if message.attachments and command.warns_of_files:
            chat.notify(message, chat.text(Say.COMMAND_TAKES_NO_FILES))
        return command.make_job(call)
    if not prompt.has_words and (prompt.files or prompt.voice_notes or prompt.forwards):
        return FilesJob(services, chat, prompt)
    if not prompt.has_words or message.pressed:
        notice = Say.STALE_BUTTON if prompt.has_words else Say.EMPTY
        return CommandJob(services.store, chat, message, lambda _: chat.text(notice))
    if word := slash_word_in(message):
        return _interjection(services, chat, prompt, activity) or own_commands.SlashTurn(
            services, chat, message, word, activity
        )
    return _prompt_job(services, chat, prompt, activity)


def _interjection(services: Services, chat: Chat, prompt: Prompt, activity: Activity) -> Job | None:
    return None if is_failed_task(prompt.event) else roundtable.interjection(services, chat, prompt, activity)


def _prompt_job(services: Services, chat: Chat, prompt: Prompt, activity: Activity) -> Job:
    """A turn, unless an open roundtable takes the words."""
    if interjection := _interjection(services, chat, prompt, activity):
        return interjection
    planning.add_to_plan_ahead(services, prompt, activity)
    return Turn(services, chat, prompt, files_on_their_way(activity))
