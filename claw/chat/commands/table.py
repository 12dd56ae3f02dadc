"""The chat commands. A new one is a function and a row in `COMMANDS`."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from claw.chat import approvals
from claw.chat.chat import Chat, Work
from claw.chat.commands import (
    choosing,
    handover,
    model,
    projects,
    queueing,
    requests,
    sending,
    status,
    threads,
)
from claw.chat.errand import Activity, Answer, Errand
from claw.chat.hold import drop_held
from claw.chat.reading import command_in, prompt_of
from claw.chat.refusal import Refused
from claw.core.inbound import AppRequest, Message
from claw.texts import Phrase, Say


class Call(Struct, frozen=True):
    chat: Chat
    argument: str
    activity: Activity
    message: Message


def _status(call: Call) -> str:
    facts = status.facts(call.chat, call.activity)
    return "\n".join(call.chat.words(Say.FACT, label=label, value=value) for label, value in facts)


def _new(call: Call) -> str:
    if call.argument:
        return call.chat.words(Say.NEW_TAKES_NOTHING)
    call.chat.store.chats.start_afresh(call.chat.key)
    return " ".join([call.chat.words(Say.NEW_THREAD), *drop_held(call.chat)])


def _sessions(call: Call) -> Answer:
    if handover.asks_for_all(call.argument):
        return handover.listing(call.chat, call.message)
    return threads.listing(call.chat)


def _switch(call: Call) -> Answer:
    try:
        thread = threads.find(call.chat, call.argument)
    except Refused:
        if handover.may_adopt(call.chat, call.message, call.argument):
            return handover.adopt(call.chat, call.argument)
        raise
    return threads.switch_to(call.chat, thread.id, thread.agent)


def _handoff(call: Call) -> Answer:
    return handover.hand_off(call.chat, call.message)


def _delete(call: Call) -> str:
    thread = threads.find(call.chat, call.argument)
    call.chat.store.chats.forget_thread(call.chat.key, thread.id)
    return call.chat.words(Say.DELETED, id=thread.id)


def _route(call: Call) -> str:
    return choosing.route(call.chat, call.argument)


def _coder(call: Call) -> str:
    return choosing.coder(call.chat, call.argument)


def _model(call: Call) -> str:
    return model.choose(call.chat, call.argument)


def _project(call: Call) -> str:
    return projects.choose(call.chat, call.argument)


def _steer(call: Call) -> str:
    """With any text, the conversation takes it before it can get here."""
    raise Refused(call.chat.words(Say.STEER_USAGE))


def _queue(call: Call) -> str:
    return queueing.listing(call.chat, call.activity)


def _allow(call: Call) -> Answer:
    return approvals.answer(call.chat, call.message, call.argument, allow=True)


def _deny(call: Call) -> Answer:
    return approvals.answer(call.chat, call.message, call.argument, allow=False)


def _get(call: Call) -> Answer:
    return sending.get(call.chat, call.argument)


def _diff(call: Call) -> Answer:
    return sending.diff(call.chat)


def _help(call: Call) -> str:
    words = call.chat.words
    rows = []
    for name, row in COMMANDS.items():
        usage = f"`/{name} {words(row.argument)}`" if row.argument else f"/{name}"
        rows.append(words(Say.FACT, label=usage, value=words(row.about)))
    return "\n".join([words(Say.HELP), "", *rows])


class Command(Struct, frozen=True):
    about: Phrase
    answer: Callable[[Call], Answer] | None  # None for those that the conversation takes itself
    waits_its_turn: bool = False  # so that "task, /new, task" means what it says
    argument: Phrase | None = None
    bare_only_shows: bool = False  # so without an argument it need not wait


COMMANDS = {
    "status": Command(Say.HELP_STATUS, _status),
    "stop": Command(Say.HELP_STOP, None),
    "steer": Command(Say.HELP_STEER, _steer, argument=Say.A_TEXT),
    "queue": Command(Say.HELP_QUEUE, _queue),
    "allow": Command(Say.HELP_ALLOW, _allow, argument=Say.AN_ID),
    "deny": Command(Say.HELP_DENY, _deny, argument=Say.AN_ID),
    "new": Command(Say.HELP_NEW, _new, waits_its_turn=True),
    "sessions": Command(Say.HELP_SESSIONS, _sessions),
    "switch": Command(Say.HELP_SWITCH, _switch, waits_its_turn=True, argument=Say.A_THREAD),
    "delete": Command(Say.HELP_DELETE, _delete, waits_its_turn=True, argument=Say.A_THREAD),
    "project": Command(
        Say.HELP_PROJECT, _project, waits_its_turn=True, argument=Say.A_NAME, bare_only_shows=True
    ),
    "handoff": Command(Say.HELP_HANDOFF, _handoff, waits_its_turn=True),
    "route": Command(Say.HELP_ROUTE, _route, waits_its_turn=True, argument=Say.A_ROUTE, bare_only_shows=True),
    "coder": Command(Say.HELP_CODER, _coder, waits_its_turn=True, argument=Say.A_NAME, bare_only_shows=True),
    "model": Command(Say.HELP_MODEL, _model, waits_its_turn=True, argument=Say.A_NAME, bare_only_shows=True),
    "roundtable": Command(Say.HELP_ROUNDTABLE, None, argument=Say.A_TOPIC),
    "continue": Command(Say.HELP_CONTINUE, None, argument=Say.A_FOCUS),
    "finish": Command(Say.HELP_FINISH, None),
    "get": Command(Say.HELP_GET, _get, argument=Say.A_PATH),
    "diff": Command(Say.HELP_DIFF, _diff),
    "help": Command(Say.HELP_HELP, _help),
}
_WORK_ADRIFT = (_project, _status, _queue, _allow, _deny, _help)  # the rest need the chat's project
ALIASES = {
    "projects": "project",
    "rt": "route",
    "cdr": "coder",
    "start": "help",
}  # Telegram opens a chat with /start


def is_stop(work: Work) -> bool:
    if isinstance(work, AppRequest):
        return work.action == "stop"
    typed = command_in(work)
    return typed is not None and typed.name == "stop"


def _in_project(answer: Callable[[Call], Answer], call: Call) -> Answer:
    if answer not in _WORK_ADRIFT:
        call.chat.require_project()
    return answer(call)


def errand_for(work: Work) -> Errand | None:
    """None if the work is a prompt, as an unknown `/word` is."""
    if isinstance(work, AppRequest):
        changes_thread = work.action in ("new_thread", "delete_thread", "reset")
        return Errand(work, partial(requests.respond, work), changes_thread)
    if not prompt_of(work).strip():
        return Errand(work, lambda chat, _: chat.words(Say.EMPTY))
    typed = command_in(work)
    command = COMMANDS.get(ALIASES.get(typed.name, typed.name)) if typed else None
    if typed is None or command is None or (answer := command.answer) is None:
        return Errand(work, lambda chat, _: chat.words(Say.STALE_BUTTON)) if work.pressed else None
    return Errand(
        work,
        lambda chat, now: _in_project(answer, Call(chat, typed.argument, now, work)),
        command.waits_its_turn and bool(typed.argument or not command.bare_only_shows),
    )
