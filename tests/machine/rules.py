"""What can happen to claw, as the rules of a hypothesis state machine."""

import re
import tempfile
from pathlib import Path

import trio
from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from claw.core.errors import ungrouped
from claw.core.inbound import Deletion, Edit, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.log import log
from claw.core.outbound import Question
from claw.store.database import StoreError
from claw.texts import Say
from tests.fakes.world import EPOCH
from tests.machine import promises
from tests.machine.loop import Loop
from tests.machine.outside import ABILITIES, KEEPS_COPIES, Im, Record, Said
from tests.machine.process import ALLOWED, MAX_AGE, OWNER, SETTINGS, Process

# Most steps of a run keep to its home account and one chat, so that they meet.
accounts = st.sampled_from([0, 0, 0, 0, 1, 2])
places = st.tuples(accounts, st.sampled_from([(OWNER, "")] * 4 + [("bob", ""), (OWNER, "g"), ("bob", "g")]))
cues = st.sampled_from(["quick", "slow", "slow", "long", "flood", "hang", "ask", "ask", "fail", "bug"])
# After a step: a whole number of the scheduler's rounds, or else seconds.
pauses = st.sampled_from([1.0, 0, 1, 2, 3, 5, 8, 13, 0.03, 0.3, 6.0])
send_faults = st.sampled_from(["dropped", "throttled", "unconfirmed", "refused", None])
voters = st.sampled_from([OWNER, OWNER, "bob", "eve"])
picks = st.integers(0, 5)


class ClawMachine(RuleBasedStateMachine):
    """Each rule is something that a user, an IM or the disk does. The promises are checked after each."""

    def __init__(self):
        super().__init__()
        self.record = Record()
        self.loop = None
        self.logged, self.surprises = [], []
        self.sound = False  # whether the last step kept every promise
        self.sent_at = 0

    @initialize(seed=st.integers(0, 2**16), home=st.sampled_from(list(ABILITIES)))
    def start(self, seed, home):
        log.remove()
        self.sink = log.add(self._log, format="{message} {extra}", backtrace=False, diagnose=False)
        self.folder = tempfile.TemporaryDirectory()
        self.names = sorted(ABILITIES, key=lambda name: name != home)
        self.loop = Loop(seed)
        self.ims = {name: Im(name, self.record) for name in ABILITIES}
        self._begin(0, None)

    @rule(place=places, cues=st.lists(cues, min_size=1, max_size=5), pause=pauses)
    def prompts(self, place, cues, pause):
        for cue in cues:
            self._say(place, "prompt", "prompt-{}", cue)
        self._pass(pause)

    @rule(place=places, cue=cues, pause=pauses)
    def prompt(self, place, cue, pause):
        self.prompts(place, [cue], pause)

    @rule(place=places, cue=cues, gaps=st.lists(pauses, min_size=1, max_size=3), pause=pauses)
    def paste(self, place, cue, gaps, pause):
        """Each piece is a prompt too, because one that comes too late runs by itself."""
        self._say(place, "prompt", "prompt-{} ", cue, room_left=0)
        for left, gap in reversed(list(enumerate(gaps))):
            self._pass(gap)
            self._say(place, "piece", "prompt-{} ", "quick", room_left=0 if left else 1000)
        self._pass(pause)

    @precondition(lambda self: self._prompts())
    @rule(pick=picks, pause=pauses)
    def edit(self, pick, pause):
        about = _recent(self._prompts(), pick)
        message = replace(about.event, text=f"prompt-{about.number} version-{len(self.record.said)} ")
        self._correct(about, message, "edit", Edit, message=message)
        self._pass(pause)

    @precondition(lambda self: self._prompts())
    @rule(pick=picks, pause=pauses)
    def delete(self, pick, pause):
        if (about := _recent(self._prompts(), pick)).event.room_left is None:  # or its pieces would still run
            self._correct(about, None, "deletion", Deletion, target=about.event.ref.id)
        self._pass(pause)

    @precondition(lambda self: self._prompts())
    @rule(pick=picks, verb=st.sampled_from(["add", "cancel"]), sender=voters, pause=pauses)
    def press_a_queue_button(self, pick, verb, sender, pause):
        about = _recent(self._prompts(), pick)
        self._press(about, sender, "queue", f"/queue {verb} {about.event.ref.code}", verb)
        self._pass(pause)

    @rule(place=places, change=st.sampled_from(["edit", "delete", "add", "cancel"]), pause=pauses)
    def change_what_waits(self, place, change, pause):
        self.prompts(place, ["slow", "quick"], pause)
        if self._prompts() and change in ("add", "cancel"):
            self.press_a_queue_button(0, change, place[1][0], pause)
        elif self._prompts():
            getattr(self, change)(0, pause)

    @precondition(lambda self: self._retries())
    @rule(pick=picks, sender=voters, times=st.integers(1, 2), pause=pauses)
    def retry(self, pick, sender, times, pause):
        about = _recent(self._retries(), pick)
        for _ in range(times):
            self._press(about, sender, "retry", f"/retry {about.event.ref.code}", about.cue)
        self._pass(pause)

    @rule(place=places, cue=cues, crash=st.booleans(), before=pauses, after=pauses)
    def restart_and_retry(self, place, cue, crash, before, after):
        self.prompts(place, ["slow", cue], before)
        self.restart(crash, 0, 6.0)
        if self._retries():
            self.retry(0, place[1][0], 1, after)

    @rule(
        account=accounts,
        who=st.sampled_from([("eve", ""), ("eve", "g"), (OWNER, "g")]),
        text=st.sampled_from(["prompt-{}", "/stop", "/steer prompt-{}", "/roundtable codex*2 topic-{}"]),
        pause=pauses,
    )
    def stranger_or_small_talk(self, account, who, text, pause):
        self._say((account, who), "prompt", text, "quick", addressed=who[0] == "eve")
        self._pass(pause)

    @precondition(lambda self: self.record.said)
    @rule(pick=picks, pause=pauses)
    def redeliver(self, pick, pause):
        said = _recent(self.record.said, pick)
        self.ims[said.event.chat.account].push(said)
        self._pass(pause)

    @rule(place=places, pause=pauses)
    def stop(self, place, pause):
        self._say(place, "stop", "/stop")
        self._pass(pause)

    @rule(place=places, command=st.sampled_from(["status", "more"]), pause=pauses)
    def ask_at_once(self, place, command, pause):
        self._say(place, command, f"/{command}")
        self._pass(pause)

    @rule(place=places, before=pauses, after=pauses)
    def stop_a_flood(self, place, before, after):
        self.prompt(place, "flood", before)
        self.stop(place, after)

    @rule(place=places, cue=st.sampled_from(["quick", "fail", "hang"]), pause=pauses)
    def steer(self, place, cue, pause):
        self._say(place, "steer", "/steer prompt-{}", cue)
        self._pass(pause)

    @rule(place=places, command=st.sampled_from(["new", "project shop", "project default"]), pause=pauses)
    def move(self, place, command, pause):
        kind, _, project = command.partition(" ")
        self._say(place, kind, f"/{command}", project)
        self._pass(pause)

    @rule(
        place=places,
        text=st.sampled_from(["/roundtable codex*2 topic-{}"] * 2 + ["/continue", "/finish"]),
        pause=pauses | st.just(35.0),
    )
    def roundtable(self, place, text, pause):
        self._say(place, "roundtable", text)
        self._pass(pause)

    @precondition(lambda self: self._offers())
    @rule(pick=picks, sender=voters, pause=pauses)
    def answer_a_question(self, pick, sender, pause):
        chat, command, about = _recent(self._offers(), pick)
        if about and sender == OWNER and command.startswith("/allow"):
            about.allowed = True
        self._say(self._place(chat, sender), "vote", command, pressed=ABILITIES[chat.account].buttons)
        self._pass(pause)

    @rule(place=places, pick=picks, sender=voters, pause=pauses)
    def ask_and_answer(self, place, pick, sender, pause):
        self.prompt(place, "ask", 3.0)
        if self._offers():
            self.answer_a_question(pick, sender, pause)

    @rule(account=accounts, stays_down=st.booleans(), pause=pauses)
    def cut_link(self, account, stays_down, pause):
        im = self.ims[self.names[account]]
        im.reachable = not stays_down
        im.cut.cancel()
        self._pass(pause)

    @precondition(lambda self: not all(im.reachable for im in self.ims.values()))
    @rule(pause=pauses)
    def mend_links(self, pause):
        for im in self.ims.values():
            im.reachable = True
        self._pass(pause)

    @rule(place=places, faults=st.lists(send_faults, min_size=1, max_size=4), cue=cues, pause=pauses)
    def prompt_with_spoilt_sends(self, place, faults, cue, pause):
        self.ims[self.names[place[0]]].faults.extend(faults)
        self.prompt(place, cue, pause)

    @rule(after=st.integers(0, 40), seconds=st.sampled_from([0.01, 4, 12]), reads=st.booleans())
    def fail_store(self, after, seconds, reads):
        self.process.disk.fail(after, seconds, reads)

    @rule(seconds=st.sampled_from([1.0, 5.0, 35.0, 61.0, MAX_AGE + 1.0]))
    def wait(self, seconds):
        self._pass(seconds)

    @rule(commits=st.integers(1, 8))
    def crash_later(self, commits):
        self.process.disk.commits_left = commits

    @rule(crash=st.booleans(), down=st.sampled_from([0, 0, 10, MAX_AGE + 1]), pause=pauses)
    def restart(self, crash, down, pause):
        if crash:
            self.process.kill()
        self._restart(down)
        self._pass(pause)

    @invariant()
    def promises_hold(self):
        self.sound = False
        if self.surprises and isinstance(self.surprises[0], promises.Broken):
            raise self.surprises[0]
        assert not self.surprises
        promises.strangers_get_nothing(self.record)  # first, or a stranger's roundtable looks like a repeat
        promises.runs_at_most_once(self.record)
        promises.corrections_take_effect(self.record)
        promises.replies_come_once_and_in_order(self.record)
        promises.stop_ends_a_flood(self.record)
        for said, process in self.record.running:
            if process.alive:
                promises.stopped_means_stopped(self.record, said, self.loop.now())
        promises.words_stay_private(self.process.disk, self.logged)
        promises.limits_hold(self.record, self.process)
        self.logged.clear()
        self.sound = True

    def teardown(self):
        if self.loop is None:
            return
        try:
            if self.sound:
                self._settle()
        finally:
            if not self.sound and currently_in_test_context():
                note(self.record.transcript())
            self.loop.close()
            self.process.disk.close()
            self.folder.cleanup()
            log.remove(self.sink)

    def _settle(self):
        """End every fault, let the work finish, and see that nothing is left over."""
        self.process.disk.mend()
        for im in self.ims.values():
            im.reachable = True
            im.faults.clear()
        self._pass(0)
        self._wait_for_quiet()
        for chat in dict.fromkeys(said.event.chat for said in self.record.said if said.kind == "roundtable"):
            self._say_in(chat, "stop")
        self._wait_for_quiet()
        for chat in list(self.record.heard):
            for _ in range(promises.count(Say.FLOOD_PAUSED, promises.texts(self.record, chat, repeats=True))):
                self._say_in(chat, "more")
        self._wait_for_quiet()
        self.sound = False
        promises.all_is_settled(self.record, self.process.disk)
        assert self.process.app.pool.statistics() == (0, 0), "a slot has leaked"
        assert not self.process.app.router.conversations
        staged = Path(self.folder.name, str(self.process.number)).glob("*/*")
        assert not list(staged), "a staged file has leaked"
        self.sound = True

    def _wait_for_quiet(self):
        # Each task in a full queue may wait out a question that nobody answers.
        asking = (SETTINGS.max_queued_per_chat + 1) * SETTINGS.question_timeout
        for _ in range(100 + int(asking / 125)):
            self._pass(125.0)
            self.promises_hold()
            unsent = self.process.disk.peek("SELECT 1 FROM outbox WHERE lane != 'paused'")
            busy = self.process.app.router.conversations or unsent
            if not busy and not any(im.waiting for im in self.ims.values()):
                return
        raise promises.Broken(2, "claw never came to rest")

    def _say_in(self, chat, command):
        self._say(self._place(chat, OWNER if chat.kind == "group" else chat.peer), command, f"/{command}")

    def _place(self, chat, sender):
        return self.names.index(chat.account), (sender, "g" if chat.kind == "group" else "")

    def _press(self, about, sender, kind, command, cue):
        chat = about.event.chat
        said = self._say(
            self._place(chat, sender), kind, command, cue, pressed=ABILITIES[chat.account].buttons
        )
        said.about = about

    def _correct(self, about, copy, kind, event_type, **fields):
        chat, ref = self._address(self._place(about.event.chat, about.event.ref.sender))
        self.ims[chat.account].copies[about.event.ref.id] = copy
        event = event_type(chat=chat, ref=ref, **fields)
        said = Said(len(self.record.said), event, self.loop.now(), kind, True, about=about)
        self._send(said, f"{kind} of message {about.number}")

    def _say(self, place, kind, text, cue="", **fields):
        (chat, ref), number = self._address(place), len(self.record.said)
        source = ref.id if chat.account in KEEPS_COPIES and not fields.get("pressed") else ""
        event = Message(chat=chat, ref=ref, text=text.format(number), source=source, **fields)
        self.ims[chat.account].copies[ref.id] = event
        welcome = ref.sender in ALLOWED[chat.account] and event.addressed
        said = Said(number, event, self.loop.now(), kind, welcome, cue)
        self._send(said, f"{event.text} ({cue or kind})")
        return said

    def _address(self, place):
        """The chat and the ref of the next event."""
        account, (sender, group) = self.names[place[0]], place[1]
        chat = ChatKey(account, "group" if group else "private", group or sender)
        now = self.loop.now()
        self.sent_at = max(self.sent_at + 1, int(EPOCH + now))  # notices name a message by its second
        earlier = sum(said.event.chat.account == account for said in self.record.said)
        return chat, MessageRef(f"m{earlier}", sender, self.sent_at)  # accounts share ids

    def _send(self, said, what):
        chat, ref = said.event.chat, said.event.ref
        self.record.said.append(said)
        self.record.trace.append((said.at, chat, f"{ref.sender} sends {ref.id}: {what}"))
        self.ims[chat.account].push(said)

    def _prompts(self):
        """Those of allowed users that have not been deleted."""
        deleted = {said.about for said in self.record.said if said.kind == "deletion"}
        return [s for s in self.record.said if s.kind == "prompt" and s.welcome and s not in deleted]

    def _retries(self):
        """The prompts that were ever on offer, and the retries that were in their turn."""
        heard = {chat: str([each.item for each in items]) for chat, items in self.record.heard.items()}
        return [
            said
            for said in self.record.said
            if said.kind in ("prompt", "retry")
            and f"/retry {said.event.ref.code}" in heard.get(said.event.chat, "")
        ]

    def _offers(self):
        """Each command that a chat was ever offered, with the prompt whose approval it settles."""
        offers = []
        for chat, heard in self.record.heard.items():
            for item in (each.item for each in heard):
                text = getattr(item, "markdown", "")
                asked = re.search(r"command-(\d+)", text)
                about = asked and self.record.said[int(asked[1])]
                if isinstance(item, Question) and not item.optional:
                    offers += [(chat, button.command, about) for button in reversed(item.buttons)]
                elif asked and (typed := re.search(r"/allow (\w{8})", text)):
                    offers += [(chat, f"/{verb} {typed[1]}", about) for verb in ("deny", "allow")]
        return offers

    def _pass(self, pause):
        async def let_pass():
            if isinstance(pause, float):
                await trio.sleep(pause)
            else:
                for _ in range(pause):
                    await trio.lowlevel.checkpoint()

        self._run(let_pass)
        if not self.process.alive:
            self._restart(0)

    def _run(self, function, *args):
        self.sound = False
        with ungrouped(promises.Broken):
            self.loop.run(function, *args)

    def _restart(self, down):
        self._run(self.process.end)
        self._run(trio.sleep, down)
        self.process.disk.close()
        self._begin(self.process.number + 1, self.process.image)

    def _begin(self, number, image):
        self.process = Process(number, image, self.ims, self.record, self.folder.name, self._on_turn)
        self.loop.nursery.start_soon(self.process.serve)
        self.record.trace.append((self.loop.now(), None, "claw starts"))

    def _on_turn(self, said):
        """A quick turn is over before the next invariant could see it."""
        try:
            promises.stopped_means_stopped(self.record, said, self.loop.now())
            promises.limits_hold(self.record, self.process)
        except AssertionError as broken:
            self.surprises.append(broken)

    def _log(self, line):
        entry = line.record
        self.logged.append(f"{entry['message']} {entry['extra']}")
        if entry["exception"]:
            _, unplanned = ExceptionGroup("", [entry["exception"].value]).split(
                (NotImplementedError, StoreError)
            )
            if unplanned:
                self.surprises.append(str(line))


def _recent(items, pick):
    return items[-1 - pick % len(items)]
