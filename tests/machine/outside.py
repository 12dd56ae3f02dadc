"""The IMs and the agent. They outlive each claw, and keep the record that the promises are judged by."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path

import trio
from msgspec.structs import replace

from claw.core.inbound import Event
from claw.core.link import Abilities, LinkDown, SendLater, SendRefused
from claw.core.outbound import Ended, Ephemeral, File, Outbound, Question, Text
from claw.core.turns import AgentError, Failure, Permission, Remark, TextDelta, TurnStarted
from claw.texts import Say
from tests.fakes.roundtable import Debater

ABILITIES = {
    "plain": Abilities(sends_per_second=5),
    "edits": Abilities(
        chat_gap=1,
        group_gap=3,
        preview_every=1,
        edits_previews=True,
        buttons=True,
        private_files=True,
        sends_apart=True,
    ),
    "keyed": Abilities(preview_every=0.5, wants_keys=True, shows_place=True, buttons=True),
}
KEEPS_COPIES = ("plain", "edits")
PARTS = {"long": 3, "flood": 8}  # messages in an answer, by the prompt's cue
LATENCY = 0.02
UNSTORED = (Say.CANNOT_RECORD.english, Say.STOPPING_UNRECORDED.english)


@dataclass(eq=False)
class Said:
    """A message of a user, and what became of it."""

    number: int
    event: Event
    at: float
    kind: str  # prompt, piece (of a paste), edit, deletion, vote, or the name of a command
    welcome: bool  # from an allowed user, and addressed to claw
    cue: str = ""
    about: "Said | None" = None  # the message that it edits, deletes, retries or moves in the queue
    taken_at: float | None = None  # when claw first let the IM acknowledge it
    runs: list = field(default_factory=list)  # a request for each turn, and None for each steering
    finished_at: float | None = None
    may_be_lost: bool = False  # claw ended while its store could not take the answer
    allowed: bool = False  # the owner consented to its command
    consent: str = "deny"
    waits_for_a_person: bool = False  # its turn then holds no slot, even while a stop unwinds it


@dataclass
class Heard:
    """An item that an IM took from claw."""

    item: Outbound
    process: int
    content: str = ""  # of a file
    refused: bool = False
    told_at: float | None = None  # when claw learnt that it was taken or refused
    times: int = 1  # two notices in the same words cannot be told from a repeat


class Record:
    """All that the users said and heard, and all that the agent ran."""

    def __init__(self):
        self.said = []
        self.heard = defaultdict(list)  # by chat, without the repeats that promise 3 allows
        self.started = []  # (message, request, thread)
        self.given = []  # (the message that wrote them, the words, when the agent got them)
        self.running = []  # (message, process)
        self.trace = []  # (time, chat, what happened)
        self.bad_moments = set()  # times at which the store failed, or claw was killed

    def transcript(self):
        return "\n".join(
            f"{time:9.2f} {f'{chat.account}/{chat.peer}' if chat else '':12} {what!s:.250}"
            for time, chat, what in self.trace
            if not isinstance(what, Ephemeral)
        )


class Im:
    """One account's chat service, with the messages that it has yet to deliver."""

    def __init__(self, account, record):
        self.abilities, self.record = ABILITIES[account], record
        self.waiting = deque()  # unacknowledged
        self.copies = {}  # each message as it reads now, or None once it is deleted
        self.faults = deque()  # one for each coming durable send
        self.reachable = True
        self.changed = trio.lowlevel.ParkingLot()
        self.cut = trio.CancelScope()

    def push(self, said):
        self.waiting.append(said)
        self.changed.unpark_all()

    def take(self, chat, item, process, content):
        heard = self.record.heard[chat]
        key = getattr(item, "key", "")
        earlier = next((each for each in reversed(heard) if each.item == item), None)
        if earlier is None or not (key or self._may_repeat(earlier, process)):
            heard.append(Heard(item, process, content))
            return heard[-1]
        earlier.process, earlier.told_at, earlier.refused = process, None, False
        earlier.times += not key
        return earlier

    def _may_repeat(self, heard, process):
        """Only if claw never learnt what became of it, or could not store that before a restart."""
        unstored = heard.process != process and heard.told_at in self.record.bad_moments
        return heard.told_at is None or unstored


class Link:
    """One claw's connection to an `Im`. What a killed claw does while it unwinds reaches nobody."""

    def __init__(self, im, process):
        self.abilities, self.attempts = im.abilities, []
        self._im, self._process = im, process

    async def serve(self, port):
        im = self._im
        if im.reachable and self._process.alive:
            with trio.CancelScope() as im.cut:
                port.connected()
                while self._process.alive:
                    await (self._hand_on(port, im.waiting[0]) if im.waiting else im.changed.park())
        raise LinkDown("cut")

    async def _hand_on(self, port, said):
        await port.hand_on(replace(said.event, age=trio.current_time() - said.at))
        await trio.lowlevel.checkpoint()  # the acknowledgement is on its way
        if self._process.alive:
            self._im.waiting.popleft()
            if said.taken_at is None:
                said.taken_at = trio.current_time()

    def split(self, markdown):
        return markdown.split("\f")

    async def send(self, chat, item):
        im = self._im
        self.attempts.append(trio.current_time())
        await trio.sleep(LATENCY)
        if not self._process.alive:
            raise SendLater
        content = ""
        if isinstance(item, File):
            content = _read(item.path)
            item = replace(item, path="")  # each copy has a folder of its own
        elif isinstance(item, Text | Question):  # a repeat after a restart has lost its heading
            item = replace(item, markdown=re.sub(r"\A`.*`\n\n", "", item.markdown))
        im.record.trace.append((trio.current_time(), chat, item))
        if isinstance(item, Ephemeral) or getattr(item, "markdown", "") in UNSTORED:
            return
        if isinstance(item, Ended) and self.abilities.edits_previews:
            return  # it only removes a preview
        fault = im.faults.popleft() if im.faults else None
        if fault in ("dropped", "throttled"):
            raise SendLater(after=7 if fault == "throttled" else None)
        heard = im.take(chat, item, self._process.number, content)
        await trio.sleep(LATENCY)
        if fault == "unconfirmed":
            raise SendLater
        heard.told_at = trio.current_time() if self._process.alive else None
        if fault == "refused":
            heard.refused = True
            raise SendRefused(403)


class LinkWithCopies(Link):
    """The connection to an `Im` that can show a message again."""

    async def fetch_copy(self, chat, ref, source):
        copy = self._im.copies[source]
        await trio.sleep(0.3)  # so it may be out of date by the time that claw has it
        return copy


def _read(path):
    return Path(path).read_text("utf-8-sig")


class Agent(Debater):
    """Acts on the cue of the message whose marker the prompt holds."""

    def __init__(self, record, process):
        super().__init__()
        self._record, self._process = record, process

    def _source(self, prompt):
        """The message that the words run for: the first that they hold, or the `/retry` that took it."""
        marker = r"topic-(\d+)" if prompt.startswith("You are") else r"prompt-(\d+)"
        said = self._record.said[int(re.search(marker, prompt)[1])]
        account, its_id = said.event.chat.account, said.event.ref.id
        sql = f"SELECT part_of FROM messages WHERE account = '{account}' AND id = '{its_id}'"
        [(taker,)] = self._process.disk.peek(sql)
        retries = (each for each in self._record.said if each.kind == "retry")
        return next((r for r in retries if (r.event.chat, r.event.ref.id) == (said.event.chat, taker)), said)

    def _note_run(self, said, prompt, request):
        said.runs.append(request)
        if said.kind != "roundtable":
            first, *pieces = (self._record.said[int(each)] for each in re.findall(r"prompt-(\d+)", prompt))
            self._record.given.append((first, prompt, trio.current_time()))
            for piece in pieces if first is said else ():
                piece.runs.append(request)

    async def run_turn(self, request, emit):
        await trio.lowlevel.checkpoint()
        if not self._process.alive:
            await trio.sleep_forever()
        record, said = self._record, self._source(request.prompt)
        thread = request.thread or f"thread-{len(record.started)}"
        self._note_run(said, request.prompt, request)
        record.started.append((said, request, thread))
        record.trace.append((trio.current_time(), said.event.chat, f"a turn for message {said.number}"))
        record.running.append((said, self._process))
        self._process.on_turn(said)
        try:
            emit(TurnStarted(thread, "fake-model", self._steer))
            if said.kind == "roundtable":
                return await self._act(request.prompt, emit)
            await self._work(said, request, emit)
        except trio.Cancelled:
            with trio.CancelScope(shield=True):
                await trio.sleep(1.5)
            raise
        finally:
            record.running.remove((said, self._process))
        if self._process.alive:
            said.finished_at = trio.current_time()
        padding = " ." * 1500 if said.cue in PARTS else ""
        return "\f".join(f"answer-{said.number}-{part}{padding}" for part in range(PARTS.get(said.cue, 1)))

    async def _work(self, said, request, emit):
        match said.cue:
            case "slow":
                emit(Remark(f"remark-{said.number}"))
                for _ in range(4):
                    emit(TextDelta("m", f"answer-{said.number}-so-far "))
                    await trio.sleep(1)
            case "hang":
                await trio.sleep_forever()
            case "ask":
                said.waits_for_a_person = True
                said.consent = await request.approve(Permission("command", f"command-{said.number}"))
                said.waits_for_a_person = False
                self._process.on_turn(said)
            case "fail":
                raise AgentError(Failure.COMMAND_FAILED, f"cause-{said.number}")
            case "bug":
                await trio.sleep(0.5)
                raise NotImplementedError

    async def _steer(self, text):
        said = self._source(text)
        if said.cue != "fail" and self._process.alive:
            self._note_run(said, text, None)
        await trio.sleep(60 if said.cue == "hang" else 0.2)
        return said.cue != "fail"
