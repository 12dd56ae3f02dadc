"""Ending a turn that failed, with what the chat can do about it: retry now, retry later, or sign in."""

import time
from contextlib import suppress

from claw.chat.chat import Chat, clock
from claw.chat.commands.login import login_command
from claw.chat.due_retries import MAX_WAIT, USUAL_WAIT
from claw.chat.offers import project_id
from claw.chat.services import Services
from claw.chat.turn.files import PromptFiles
from claw.core.features import SignsIn
from claw.core.inbound import Event, Message
from claw.core.outbound import MAX_COMMAND_BYTES, Button, Progress
from claw.core.turns import AgentError, Failure
from claw.store.messages import Failed
from claw.texts import Say, paragraphs, sentences

_CUT_SHORT = (Failure.AGENT_DIED, Failure.TIMED_OUT)


def end_failed(
    services: Services,
    chat: Chat,
    event: Event,
    files: PromptFiles,
    agent: str,
    error: AgentError,
    said: str,
    shown: Progress,
    *,
    has_checkpoint: bool,
) -> None:
    """Save the ending. `said` is what the agent had said before it failed. It never raises or waits."""
    store, offers, reply = services.store, services.offers, paragraphs(said, chat.explain(error, agent))
    if error.failure in _CUT_SHORT and not has_checkpoint:  # with one, the chat is told what has changed
        reply = paragraphs(reply, chat.text(Say.MAY_BE_HALF_DONE))
    # Whoever relayed or triggered it decides about another try.
    if not isinstance(event, Message) or event.relayed_by or event.ref.is_triggered:
        store.save(chat.key, lambda: chat.end(event, "failed", reply, shown))
        return
    resets_at = _reset_time(error)
    login = _login_for(services, agent) if error.failure is Failure.SIGNED_OUT else None

    def write() -> None:
        asked, buttons = chat.text(Say.ASK_RETRY), [Button(chat.text(Say.RETRY), f"/retry {event.ref.code}")]
        if later := _later_label(chat, error, resets_at):
            buttons.append(Button(later, f"/retry {event.ref.code} later"))
        if login and chat.key.kind == "private" and services.roster(chat).is_owner(event.ref.sender):
            asked, buttons = chat.text(Say.ASK_SIGN_IN), [Button(chat.text(Say.SIGN_IN), login), *buttons]
            services.sign_in.failed_tasks[chat.key] = event.ref
        elif login:
            asked = sentences(chat.text(Say.OWNER_CAN_SIGN_IN, command=login), asked)
        offer = offers.make_for_failed(chat, event, asked, buttons, files.fetched, files.handed_over)
        failed_in = project_id(project) if (project := services.choices(chat).project) else None
        store.messages.set_failed(chat.key, event.ref, Failed(failed_in, resets_at))
        chat.end_with_offer(event, "failed", reply, offer, shown)

    files.keep()
    store.save(chat.key, write)


def _reset_time(error: AgentError) -> float | None:
    """None unless the agent named a time that is worth waiting for."""
    is_ahead = error.resets_at is not None and 0 < error.resets_at - time.time() <= MAX_WAIT
    return error.resets_at if is_ahead else None


def _later_label(chat: Chat, error: AgentError, resets_at: float | None) -> str | None:
    if resets_at:
        return chat.text(Say.RETRY_AT_RESET, time=clock(resets_at))
    if error.failure is Failure.RATE_LIMITED:
        return chat.text(Say.RETRY_IN_MINUTES, minutes=round(USUAL_WAIT / 60))
    return None


def _login_for(services: Services, agent: str) -> str | None:
    """The chat command that signs this agent in, if there is one."""
    with suppress(AgentError), services.pool.agents.using(agent) as found:
        command = login_command(services, agent)
        if isinstance(found, SignsIn) and len(command.encode()) <= MAX_COMMAND_BYTES:
            return command
    return None
