"""`/login`: signing an agent in by device code. The code is for the owner alone, in a private chat."""

from functools import partial

import trio

from claw.chat.agent_names import agent_called, title_of
from claw.chat.chat import Refused
from claw.chat.commands.job import Call, CommandJob
from claw.chat.job import Job, Placement
from claw.chat.parsing import tidy
from claw.chat.services import Services
from claw.chat.signing_in import Attempt
from claw.config.profiles import enabled_profile
from claw.core.features import DeviceCode, SignsIn
from claw.core.log import log
from claw.core.outbound import Button, Ending, Settled, Text
from claw.core.turns import ASSISTANT, BUILTIN, AgentError, Failure
from claw.texts import Say, sentences, sign_in_command

CODE_MINUTES = 15  # for which Codex's codes last
TIMEOUT = 60.0 * (CODE_MINUTES + 1)  # seconds; the agent may have to be started first

_CANCEL = ("cancel", "取消")


def login(call: Call) -> Job:
    match tidy(call.argument).split():
        case [verb, *attempt] if verb in _CANCEL:
            return CommandJob(call.store, call.chat, call.message, lambda _: _cancel(call, "".join(attempt)))
    return _LoginJob(call)


def login_command(services: Services, agent: str) -> str:
    """The chat command for this agent. It names the agent, since the chat may have another by then."""
    is_codex = agent == BUILTIN and not enabled_profile(services.profiles.all(), "codex")
    return f"/login {'codex' if is_codex else agent}"


def _require_owner_in_private(call: Call) -> None:
    if not call.is_from_owner_in_private:
        raise Refused(call.chat.text(Say.SIGN_IN_OWNER_ONLY))


def _cancel(call: Call, attempt_id: str) -> str:
    _require_owner_in_private(call)
    attempt = call.services.sign_in.attempt
    if attempt is None or attempt_id not in ("", attempt.id):
        raise Refused(call.chat.text(Say.NO_SIGN_IN))
    if attempt.chat != call.chat.key:
        other = call.services.chat(attempt.chat)
        other.post_answer(Text(other.text(Say.SIGN_IN_CANCELLED)))
    attempt.scope.cancel()
    return call.chat.text(Say.SIGN_IN_CANCELLED)


def _agent_of(call: Call) -> str:
    """The agent that the command names, or else the chat's. Raises `Refused`."""
    _require_owner_in_private(call)
    if not (name := tidy(call.argument)):
        return call.choices.agent or BUILTIN
    if agent := BUILTIN if name == BUILTIN else agent_called(name, call.services.profiles.all()):
        return agent
    raise Refused(call.chat.text(Say.SIGN_IN_UNKNOWN_AGENT, name=call.chat.name(call.argument)))


class _LoginJob(Job):
    """Answers with the code, and then waits beside the chat's other jobs to say how the sign-in ended."""

    placement = Placement.AT_ONCE

    def __init__(self, call: Call) -> None:
        self.event = call.message
        self._call = call
        self._chat = call.chat
        self._store = call.store
        self._sign_in = call.services.sign_in
        self._attempt = Attempt(call.chat.key, call.message.ref.code)
        self._has_shown_code = False

    async def run(self) -> None:
        chat = self._chat
        try:
            agent = await self._store.retry(partial(_agent_of, self._call), after=chat.key)
            if self._sign_in.attempt:
                raise Refused(chat.text(Say.SIGN_IN_UNDER_WAY))
            self._sign_in.attempt = self._attempt
            try:
                ending, outcome = await self._try(agent)
            except trio.Cancelled:  # claw is shutting down, which tells a message that is still open
                if self._has_shown_code:
                    self._finish("stopped", chat.text(Say.SIGN_IN_CUT_SHORT))
                raise
            finally:
                self._sign_in.attempt = None
        except Refused as why:
            chat.refuse(self.event, str(why))
            return
        log.info("sign-in ended", chat=chat.key.tag, outcome=ending)
        self._finish(ending, outcome)

    async def _try(self, agent: str) -> tuple[Ending, str | None]:
        """How it ended, and what to say, unless whoever cancelled it says that. Raises `Refused`."""
        chat, services = self._chat, self._call.services
        title, again = title_of(agent), chat.as_typed(login_command(services, agent))
        terminal = sign_in_command(agent)
        try:
            with self._attempt.scope, trio.move_on_after(TIMEOUT), services.pool.agents.using(agent) as found:
                if not isinstance(found, SignsIn):
                    why = Say.SIGN_IN_NOT_NEEDED if agent == ASSISTANT else Say.SIGN_IN_IN_TERMINAL
                    raise Refused(chat.text(why, agent=title, command=terminal))
                is_signed_out = found.trouble is Failure.SIGNED_OUT
                await found.sign_in(partial(self._show, title, is_signed_out))
                return "answered", chat.text(Say.SIGNED_IN, agent=title)
        except AgentError as error:
            if error.failure in (Failure.NOT_INSTALLED, Failure.NO_SUCH_AGENT):
                return "failed", chat.explain(error, agent)
            if error.failure is not Failure.TIMED_OUT:
                cause = error.detail.partition("\n")[0]
                detail = f" ({cause})" if cause else ""
                return "failed", chat.text(Say.SIGN_IN_FAILED, detail=detail, again=again, command=terminal)
        if self._attempt.scope.cancel_called:
            return "stopped", None
        return "failed", chat.text(Say.SIGN_IN_EXPIRED, again=again)

    def _show(self, title: str, is_signed_out: bool, code: DeviceCode) -> None:
        chat, self._has_shown_code = self._chat, True

        def write() -> None:
            reply = chat.text(
                Say.SIGN_IN_CODE, agent=title, url=code.url, code=code.code, minutes=CODE_MINUTES
            )
            if not is_signed_out:
                reply = sentences(reply, chat.text(Say.SIGN_IN_REPLACES))
            cancel = Button(chat.text(Say.CANCEL), f"/login cancel {self._attempt.id}")
            offer = chat.offer(self._question_id, chat.text(Say.SIGN_IN_WAITING), [cancel])
            chat.end_with_offer(self.event, "answered", reply, offer)
            self._sign_in.note_open(chat.key)

        self._store.save(chat.key, write)

    def _finish(self, ending: Ending, outcome: str | None) -> None:
        chat, offers = self._chat, self._call.services.offers

        def write() -> None:
            if not self._has_shown_code:
                chat.end(self.event, ending, outcome)
                return
            self._sign_in.take_open(chat.key.account)
            if chat.abilities.buttons:
                waited, over = chat.text(Say.SIGN_IN_WAITING), chat.text(Say.WAIT_ENDED)
                chat.post(Settled(self._question_id, waited, over, optional=True))
            task = self._sign_in.failed_tasks.get(chat.key) if ending == "answered" else None
            if outcome and task and task in offers.open_in(chat):
                asked = sentences(outcome, chat.text(Say.ASK_RETRY))
                chat.post_answer(offers.remind(chat, task, asked, self.event.ref))
            elif outcome:
                chat.post_answer(Text(outcome))

        self._store.save(chat.key, write)

    @property
    def _question_id(self) -> str:
        return f"login{self._attempt.id}"
