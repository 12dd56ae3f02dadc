"""The list of chat commands, and the choice of a job for each message.

A new command is one function, its phrases in `claw.texts`, and an entry in `COMMANDS`.
"""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.chat.commands import access, app_requests, choices, files, handover, queue, retry, status, threads
from claw.chat.commands.job import Call, CommandJob, Result, refusal
from claw.chat.commands.stop import is_stop, stop_job
from claw.chat.job import Activity, Job, Work
from claw.chat.joining import Companion, parts_of
from claw.chat.parsing import command_in, tidy
from claw.chat.revisions import Revisions
from claw.chat.roundtable import commands as roundtable
from claw.chat.services import Services
from claw.chat.turn.approvals import answer_approval
from claw.chat.turn.job import Turn
from claw.chat.turn.pending import FilesJob
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.steering import Steering
from claw.core.inbound import AppRequest, Deletion, Edit, Message
from claw.texts import Phrase, Say

MakeJob = Callable[[Call], Job]


class Command(Struct, frozen=True):
    """A chat command: the job that it becomes, and its line in `/help`."""

    make_job: MakeJob
    about: Phrase
    argument: Phrase | None = None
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


def _command_job(answer: Callable[[Call], Result], needs_project: bool, queues: bool, call: Call) -> Job:
    def run(activity: Activity) -> Result:
        if needs_project:
            call.choices.require_project()
        return answer(replace(call, activity=activity))

    return CommandJob(call.store, call.chat, call.message, run, queues=queues)


def _stop(call: Call) -> Job:
    if not is_stop(call.message):
        return queue.cancel(call, tidy(call.argument))
    return stop_job(call.services, call.chat, call.message, call.activity)


def _steer(call: Call) -> Job:
    if not call.argument or call.message.pressed:
        return refusal(call, call.chat.text(Say.STEER_USAGE))
    prompt, running = Prompt.from_message(call.message, call.argument), call.activity.current
    if not isinstance(running, Turn) or prompt.files:  # files cannot join a running turn
        return _prompt_job(call.services, call.chat, prompt, call.activity)
    return Steering(call.services, call.chat, prompt, _files_on_their_way(call.activity), running)


def _answer_approval(call: Call, *, allow: bool) -> str | None:
    roster, questions = call.services.roster(call.chat), call.services.questions
    return answer_approval(questions, call.chat, roster, call.message, call.argument, allow=allow)


def _more(call: Call) -> str | None:
    """The rest of the reply is answer enough."""
    return None if call.chat.resume_flood() else call.chat.text(Say.NOTHING_MORE)


def _help(call: Call) -> str:
    text, rows = call.chat.text, []
    for name, command in COMMANDS.items():
        usage = f"`/{name} {text(command.argument)}`" if command.argument else f"/{name}"
        rows.append(text(Say.FACT, label=usage, value=text(command.about)))
    return "\n".join([text(Say.HELP), "", *rows])


_allow, _deny = partial(_answer_approval, allow=True), partial(_answer_approval, allow=False)

COMMANDS = {
    "status": Command(at_once(status.status, needs_project=False), Say.HELP_STATUS),
    "stop": Command(_stop, Say.HELP_STOP, warns_of_files=False),
    "more": Command(at_once(_more, needs_project=False), Say.HELP_MORE),
    "steer": Command(_steer, Say.HELP_STEER, Say.A_TEXT, warns_of_files=False),
    "queue": Command(queue.queue, Say.HELP_QUEUE),
    "retry": Command(retry.retry, Say.HELP_RETRY),
    "allow": Command(at_once(_allow, needs_project=False), Say.HELP_ALLOW, Say.AN_ID),
    "deny": Command(at_once(_deny, needs_project=False), Say.HELP_DENY, Say.AN_ID),
    "new": Command(queued(threads.new), Say.HELP_NEW),
    "sessions": Command(at_once(threads.sessions), Say.HELP_SESSIONS),
    "switch": Command(queued(threads.switch), Say.HELP_SWITCH, Say.A_THREAD),
    "delete": Command(queued(threads.delete), Say.HELP_DELETE, Say.A_THREAD),
    "project": Command(setting(choices.project, needs_project=False), Say.HELP_PROJECT, Say.A_NAME),
    "handoff": Command(queued(handover.hand_off), Say.HELP_HANDOFF),
    "route": Command(setting(choices.route), Say.HELP_ROUTE, Say.A_ROUTE),
    "coder": Command(setting(choices.coder), Say.HELP_CODER, Say.A_NAME),
    "model": Command(setting(choices.model), Say.HELP_MODEL, Say.A_NAME),
    "access": Command(setting(access.access), Say.HELP_ACCESS, Say.A_LEVEL),
    "roundtable": Command(roundtable.start, Say.HELP_ROUNDTABLE, Say.A_TOPIC),
    "continue": Command(roundtable.next_round, Say.HELP_CONTINUE, Say.A_FOCUS),
    "finish": Command(roundtable.finish, Say.HELP_FINISH),
    "get": Command(at_once(files.get), Say.HELP_GET, Say.A_PATH),
    "diff": Command(at_once(files.diff), Say.HELP_DIFF),
    "listen": Command(at_once(choices.listen, needs_project=False), Say.HELP_LISTEN, Say.A_SWITCH),
    "help": Command(at_once(_help, needs_project=False), Say.HELP_HELP),
}
# Telegram opens a chat with /start.
ALIASES = {"projects": "project", "rt": "route", "cdr": "coder", "start": "help", "cancel": "stop"}


def is_command(message: Message) -> bool:
    """A `/word` that is no command is a prompt."""
    typed = command_in(message)
    return typed is not None and (typed.name == "pair" or ALIASES.get(typed.name, typed.name) in COMMANDS)


def job_for(services: Services, chat: Chat, work: Work, activity: Activity) -> Job:
    """The job for anything that has passed the gate."""
    revisions = Revisions(services, chat, activity, partial(_message_job, services, chat))
    match work:
        case AppRequest():
            return app_requests.job_for(services, chat, work, activity)
        case Companion():
            return revisions.for_companion(work)
        case Edit():
            return revisions.for_edit(work)
        case Deletion():
            return revisions.for_deletion(work)
    return _message_job(services, chat, work, activity)


def _message_job(services: Services, chat: Chat, message: Message, activity: Activity) -> Job:
    typed, prompt = command_in(message), Prompt.from_message(message)
    if typed and (command := COMMANDS.get(ALIASES.get(typed.name, typed.name))):
        call = Call(message, typed.argument, chat, activity, services)
        if any(part.ref.sender != message.ref.sender for part in parts_of(message)):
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
    return _prompt_job(services, chat, prompt, activity)


def _prompt_job(services: Services, chat: Chat, prompt: Prompt, activity: Activity) -> Job:
    """A turn, unless an open roundtable takes the words."""
    interjection = roundtable.interjection(services, chat, prompt, activity)
    return interjection or Turn(services, chat, prompt, _files_on_their_way(activity))


def _files_on_their_way(activity: Activity) -> list[FilesJob]:
    """The messages with only files or forwards that came just before."""
    latest = takewhile(lambda job: isinstance(job, FilesJob), reversed(activity.jobs))
    return [job for job in latest if isinstance(job, FilesJob)]
