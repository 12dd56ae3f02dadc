"""What a chat sees of a turn besides its answer: its place in line, typing, previews and late messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NoReturn

import trio

from claw.chat.access import Roster
from claw.chat.background import ended_notice
from claw.chat.chat import Chat
from claw.core.inbound import Event
from claw.core.keys import MessageRef
from claw.core.outbound import Progress, Text, Typing
from claw.core.silence import RETRY_FOR, Silence
from claw.core.supervision import Wakeup
from claw.core.turns import (
    CommandsEnded,
    TextDelta,
    TextDropped,
    Todo,
    Todos,
    TokenUsage,
    ToolActivity,
    TurnEvent,
)
from claw.delivery.markdown_blocks import encodable
from claw.store.store import Store
from claw.texts import Phrase, Say, paragraphs

TYPING_AFTER = 0.3  # seconds; a quicker answer needs no typing first
TYPING_EVERY = 6.0
LONG_TURN = 60.0  # seconds after which a link without previews gets its one progress message
QUIET_AFTER = 60.0  # seconds without a sign of life, after which the chat is told
RETRYING_AFTER = 20.0  # seconds of retries; a briefer fault is not worth a message
LOOK_EVERY = 5.0  # seconds between looks at those three
MAX_TEXT = 200_000  # characters; the preview stops growing there, and the answer still arrives whole
MAX_STEPS = 100  # in a preview; the oldest that has ended makes room
SLOWS_AT = 4_000  # characters
MAX_LATE_MESSAGES = 100  # for one turn; further ones are dropped


async def keep_typing(chat: Chat, *, unless: Callable[[], bool] = lambda: False) -> NoReturn:
    while True:
        if not unless():
            chat.show(Typing())
        await trio.sleep(TYPING_EVERY)


def preview_pause(least: float, size: int) -> float:
    """Each preview sends the whole text again, so they come less often as it grows."""
    return least * (1 + size // SLOWS_AT)


class Preview:
    """A turn as it looks so far, folded from its events."""

    def __init__(self, ref: MessageRef) -> None:
        self._ref = ref
        self._texts: dict[str, str] = {}
        self._size = 0
        self.step_count = 0
        self._steps: dict[str, ToolActivity] = {}
        self._usage: TokenUsage | None = None
        self.todos: tuple[Todo, ...] = ()

    def take(self, event: TurnEvent) -> bool:
        """Whether the event changed anything."""
        match event:
            case TextDelta(item, text) if self._size < MAX_TEXT:
                self._texts[item] = self._texts.get(item, "") + text
                self._size += len(text)
            case TextDropped(item) if item in self._texts:
                self._size -= len(self._texts.pop(item))
            case ToolActivity():
                self._take_step(event)
            case TokenUsage():
                self._usage = event
            case Todos(items):
                self.todos = items
            case _:
                return False
        return True

    def _take_step(self, step: ToolActivity) -> None:
        """One that still runs is kept, or its next event would be counted as a new step."""
        if step.item not in self._steps:
            self.step_count += 1
            if len(self._steps) >= MAX_STEPS:
                oldest_ended = min(self._steps.values(), key=lambda each: each.status == "running")
                del self._steps[oldest_ended.item]
        self._steps[step.item] = step

    def snapshot(self) -> Progress:
        return Progress(
            self._ref,
            text="\n\n".join(self._texts.values()),
            steps=tuple(self._steps.values()),
            usage=self._usage,
            todos=self.todos,
            dropped_steps=self.step_count - len(self._steps),
        )

    def pause(self, least: float) -> float:
        return preview_pause(least, self._size)


class Indicators:
    """The progress indicators of one turn, as far as the link can show them."""

    def __init__(self, chat: Chat, event: Event, is_asking: Callable[[], bool]) -> None:
        self.preview = Preview(event.ref)
        self._chat = chat
        self._event = event
        self._is_asking = is_asking
        self._changed = Wakeup()
        self._silences: list[Silence] = []  # of the turn's agent, and of each that it has delegated to

    def show_place(self, place: int) -> None:
        """Tell the chat that its turn waits for a slot."""
        chat = self._chat
        if chat.abilities.shows_place:
            chat.show(Progress(self._event.ref, place))
        else:
            chat.tell_queued(self._event, chat.text(Say.WAITING_FOR_SLOT, place=place))

    def start(self, nursery: trio.Nursery) -> None:
        """They go on until the nursery is cancelled."""
        if self._event.ref.is_triggered:
            return  # nobody is waiting for it, and it may end without a word
        nursery.start_soon(self._show_if_slow, nursery)
        if (every := self._chat.abilities.preview_pause(self._chat.key)) is not None:
            nursery.start_soon(self._keep_previewing, every)

    def take(self, event: TurnEvent) -> None:
        if self.preview.take(event):
            self._changed.ring()

    @contextmanager
    def watching(self, silence: Silence) -> Iterator[None]:
        """Tell the chat if this agent goes quiet, or cannot reach its model."""
        self._silences.append(silence)
        try:
            yield
        finally:
            self._silences.remove(silence)

    async def _show_if_slow(self, nursery: trio.Nursery) -> NoReturn:
        await trio.sleep(TYPING_AFTER)
        nursery.start_soon(self._explain_delays)
        await keep_typing(self._chat, unless=self._is_asking)

    async def _keep_previewing(self, every: float) -> NoReturn:
        """The first words go out at once. Whatever comes during a pause is shown together after it."""
        while True:
            await trio.lowlevel.checkpoint_if_cancelled()  # the turn may have ended before this task began
            progress = self.preview.snapshot()
            self._chat.show(progress)
            if progress.text or progress.steps or progress.todos:
                await trio.sleep(self.preview.pause(every))
            await self._changed.wait()

    async def _explain_delays(self) -> NoReturn:
        """Say why the answer takes long. Each reason is given once in a turn."""
        began, told = trio.current_time(), set[Phrase]()
        while True:
            await trio.sleep(LOOK_EVERY)
            if (reason := self._reason_for_delay(trio.current_time() - began)) and reason not in told:
                told.add(reason)
                self._chat.notify(self._event, self._word(reason), goes_stale=True)

    def _reason_for_delay(self, seconds: float) -> Phrase | None:
        if self._is_asking():
            return None  # a notice would be untrue, and would bury the question
        if retrying_for := max((silence.retrying_for for silence in self._silences), default=0):
            return Say.RETRYING if retrying_for >= RETRYING_AFTER else None
        quiet_for = max((silence.quiet_for for silence in self._silences), default=0)
        if quiet_for >= QUIET_AFTER:
            return Say.GONE_QUIET
        may_be_stuck = quiet_for >= QUIET_AFTER / 2  # then "still working" would soon be taken back
        if seconds >= LONG_TURN and self._chat.abilities.preview_every is None and not may_be_stuck:
            return Say.STILL_WORKING
        return None

    def _word(self, reason: Phrase) -> str:
        cause = next((silence.retry_cause for silence in self._silences if silence.retrying_for), "")
        detail = f" ({cause})" if cause else ""
        said = self._chat.text(
            reason, steps=self.preview.step_count, detail=detail, minutes=f"{RETRY_FOR / 60:g}"
        )
        return paragraphs(said, self._todo_in_progress()) if reason == Say.STILL_WORKING else said

    def _todo_in_progress(self) -> str:
        chat, todos = self._chat, self.preview.todos
        for number, todo in enumerate(todos, 1):
            if todo.status == "running":
                item = chat.name(todo.text)
                return chat.text(Say.TODO_IN_PROGRESS, number=number, count=len(todos), item=item)
        return ""


class LateMessages:
    """What comes of a thread after its turn: more words, or the end of its background commands.

    The agent keeps this for long, so it holds none of the prompt.
    """

    def __init__(self, chat: Chat, prompt: MessageRef, roster: Roster, store: Store) -> None:
        self._chat = chat
        self._prompt = prompt
        self._roster = roster
        self._store = store
        self._count = 0
        self._unsent: list[Callable[[], str]] = []  # each is worded in its transaction
        self._released = False

    def add(self, text: str) -> None:
        if text.strip() and self._count < MAX_LATE_MESSAGES:
            self._count += 1
            self._send(lambda: f"{self._chat.text(Say.LATE_MESSAGE)}\n\n{text}")

    def commands_ended(self, ended: CommandsEnded) -> None:
        self._send(partial(ended_notice, self._chat, ended))

    def release(self) -> None:
        """Call it once the turn's answer is saved, which none of them may overtake."""
        self._released = True
        while self._unsent:
            self._store.save(self._chat.key, partial(self._post, self._unsent.pop(0)), optional=True)

    def _send(self, word: Callable[[], str]) -> None:
        self._unsent.append(word)
        if self._released:
            self.release()

    def _post(self, word: Callable[[], str]) -> None:
        if self._roster.allows(self._prompt.sender):
            self._chat.post(Text(encodable(word()), self._prompt))
