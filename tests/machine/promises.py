"""The six promises, judged by what the users and the agent saw."""

import re
from collections import Counter
from itertools import dropwhile

from claw.core.outbound import Question, Text
from claw.texts import Say
from tests.interruptions import interruptions
from tests.machine.outside import ABILITIES, PARTS
from tests.machine.process import MAX_AGE, SLOTS
from tests.phrases import placeholders, says

IN_ORDER = ("prompt", "piece", "retry")  # they keep their place in the queue
PROMPTS = (*IN_ORDER, "steer")
WORDS = re.compile(r"(?:prompt|answer|remark|command|topic|cause)-\d+")


class Broken(AssertionError):
    """A promise did not hold."""

    def __init__(self, promise, why):
        super().__init__(f"promise {promise}: {why}")
        self.promise = promise


def require(holds, promise, why):
    if not holds:
        raise Broken(promise, why)


def texts(record, chat, *, repeats=False):
    """An answer that came as a file counts as its parts, and its excerpt as nothing."""
    found = []
    for heard in record.heard[chat]:
        if isinstance(heard.item, Text) and not says(heard.item.markdown, Say.WHOLE_IN_FILE):
            found += [heard.item.markdown] * (heard.times if repeats else 1)
        elif isinstance(heard.item, Question) and heard.item.optional and not heard.refused:
            found.append(heard.item.markdown)
        elif heard.content.startswith("answer-") and not heard.refused:
            found += heard.content.split("\f")
    return found


def confirms_a_stop(text):
    return any(says(text, say) for say in (Say.STOPPED_TURN, Say.STOPPED_NOTHING, Say.FLOOD_PAUSED))


def count(phrase, heard):
    return sum(says(text, phrase) for text in heard)


def answers(heard):
    found = (re.match(r"answer-(\d+)-(\d+)", text) for text in heard)
    return [(int(each[1]), int(each[2])) for each in found if each]


def runs_at_most_once(record):
    for said in record.said:
        require(said.kind == "roundtable" or len(said.runs) <= 1, 1, f"message {said.number} ran twice")
    retried = [said.about for said in record.said if said.kind == "retry" and said.runs]
    require(len(retried) == len(set(retried)), 1, "an offer was taken twice")
    for said in retried:
        require(not answers_of(record, said), 1, f"message {said.number} was answered, and ran again")


def answers_of(record, said):
    return [part for number, part in answers(texts(record, said.event.chat)) if number == said.number]


def corrections_take_effect(record):
    """The agent never gets words that claw knew to be out of date, unless they were being steered by then."""
    added = {said.about for said in record.said if said.cue == "add"}
    for said, words, given_at in record.given:
        version = int(found[1]) if (found := re.search(r"version-(\d+)", words)) else -1
        for later in record.said[said.number :]:
            was_known = later.taken_at is not None and later.taken_at < given_at
            if later.about is said and later.kind in ("edit", "deletion") and was_known and said not in added:
                assert later.number <= version, (
                    f"message {said.number} ran despite {later.kind} {later.number}"
                )
    for chat in list(record.heard):
        for text in texts(record, chat):
            if says(text, Say.CANCELLED) and (named := re.search(r"prompt-(\d+)", text)):
                assert not record.said[int(named[1])].runs, f"message {named[1]} was cancelled, and yet ran"


def limits_hold(record, process):
    chats = [said.event.chat for said, its in record.running if its.alive]
    working = [said for said, its in record.running if its.alive and not said.waits_for_a_person]
    assert len(working) <= SLOTS and len(chats) == len(set(chats)), "too many turns at once"
    for link in process.links.values():
        if rate := link.abilities.sends_per_second:
            spans = zip(link.attempts, link.attempts[rate:], strict=False)
            assert all(last - first > 0.999 for first, last in spans), "sent too fast"


def replies_come_once_and_in_order(record):
    for chat in list(record.heard):
        heard = answers(texts(record, chat))
        require(len(heard) == len(set(heard)), 3, f"a confirmed answer was repeated: {heard}")
        require(all(record.said[n].event.chat == chat for n, _ in heard), 3, "an answer in another chat")
        queued = [each for each in heard if record.said[each[0]].kind in IN_ORDER]
        if count(Say.FLOOD_PAUSED, texts(record, chat)):  # its rest comes whenever it is asked for
            queued = [each for each in queued if record.said[each[0]].cue != "flood"]
        require(queued == sorted(queued), 3, f"answers out of order: {heard}")


def stopped_means_stopped(record, said, now):
    """`said` is running now."""
    chat = said.event.chat
    stops = [each for each in record.said if each.kind == "stop" and each.welcome and each.event.chat == chat]
    confirmations = [
        heard.item
        for heard in record.heard[chat]
        if isinstance(heard.item, Text) and confirms_a_stop(heard.item.markdown)
    ]
    named = {text.ends or (text.reply_to and text.reply_to.id) for text in confirmations}
    for place, stop in enumerate(stops):
        if stop.number > said.number:
            # Where a confirmation names no message, the nth is for the nth stop or a later one.
            confirmed = place < len(confirmations) or stop.event.ref.id in named
            require(not confirmed, 4, f"message {said.number} runs after a confirmed stop")
            overdue = stop.taken_at is not None and stop.taken_at < min(now - 2, stop.at + MAX_AGE)
            # A stop that a crash cut short is reported as not done, and a person may then go on.
            went_on = said.kind == "roundtable" and any(
                each.kind in ("vote", "roundtable") and each.event.chat == chat
                for each in record.said[stop.number :]
            )
            require(went_on or not overdue, 4, f"message {said.number} outlives stop {stop.number}")


def stop_ends_a_flood(record):
    """Only the part that was on its way may follow the confirmation, unless the chat asks for more."""
    asked_for_more = {said.event.chat for said in record.said if said.kind == "more"}
    for said in record.said:
        chat = said.event.chat
        if said.cue == "flood" and chat not in asked_for_more:
            heard = dropwhile(lambda text, n=said.number: (n, 1) not in answers([text]), texts(record, chat))
            after = answers(dropwhile(lambda text: not confirms_a_stop(text), heard))
            late = [part for number, part in after if number == said.number]
            # A link that nothing slows down may have begun before claw knew how long the answer is.
            require(len(late) <= 1 or not ABILITIES[chat.account].sends_per_second, 4, f"{late} after a stop")


def strangers_get_nothing(record):
    for said in record.said:
        require(said.welcome or not said.runs, 5, f"message {said.number} of a stranger ran")
        require(said.consent == "deny" or said.allowed, 5, f"command {said.number} ran without the owner")
    for chat in record.heard.keys() - {said.event.chat for said in record.said if said.welcome}:
        if chat.peer != "alice":  # the owner is asked about others' commands
            heard = texts(record, chat)
            hints = count(Say.STRANGER, heard)
            only_hints = hints + count(Say.REFUSED_BY_IM, heard) == len(record.heard[chat])
            hours = 1 + record.trace[-1][0] // 3600
            require(only_hints and hints <= hours * (chat.kind == "private"), 5, f"a stranger heard {heard}")


def words_stay_private(disk, logged):
    require(not WORDS.search("".join(logged)), 6, "words in the log")
    for (table,) in disk.peek("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        if table not in ("roundtables", "minutes"):
            rows = map(str, disk.peek(f"SELECT * FROM {table}"))
            # The reply to `/queue cancel` repeats the start of the message.
            found = WORDS.findall("".join(r for r in rows if table != "outbox" or not says(r, Say.CANCELLED)))
            kept = [word for word in found if table != "outbox" or word.startswith("prompt")]
            require(not kept, 6, f"{kept} in the table {table}")


def all_is_settled(record, disk):
    """Once every fault has passed and claw has had its time."""
    rows = {
        (account, id): state for account, id, state in disk.peek("SELECT account, id, state FROM messages")
    }
    parts = set(disk.peek("SELECT account, id FROM messages WHERE part_of IS NOT NULL"))
    for chat in dict.fromkeys(said.event.chat for said in record.said):
        here = [said for said in record.said if said.event.chat == chat and said.welcome]
        states = {said: rows.get((chat.account, said.event.ref.id)) for said in here}
        _finished_replies_arrived(record, chat, here)
        joined = [s for s in here if s.kind == "piece" and (chat.account, s.event.ref.id) in parts]
        _each_ended_once(record, chat, states, joined)
        _commands_took_effect(record, states)
    left = re.findall(rb"(?:prompt|answer|remark|command|cause)-\d+", disk.image())
    require(not left, 6, f"{left} still in the store's pages")


def _finished_replies_arrived(record, chat, here):
    for said in here:
        parts = answers_of(record, said)
        if parts or (said.finished_at is not None and not said.may_be_lost):
            require(parts == list(range(PARTS.get(said.cue, 1))), 3, f"answer {said.number} came as {parts}")
    for place, one in enumerate(record.heard[chat]):
        if one.refused and isinstance(one.item, Text) and answers([one.item.markdown]):
            later = [getattr(each.item, "markdown", "") for each in record.heard[chat][place + 1 :]]
            require(count(Say.REFUSED_BY_IM, later), 3, "a refusal went unexplained")


def _each_ended_once(record, chat, states, joined):
    """Those that are `joined` to a task share its answer or notice."""
    heard, with_repeats = texts(record, chat), texts(record, chat, repeats=True)
    # A question that the IM refuses comes again as a text.
    items = (
        each.item for each in record.heard[chat] if not (each.refused and isinstance(each.item, Question))
    )
    cut_short = Counter(  # by the second in which each was sent, which no two messages share
        each.sent_at or item.reply_to.sent_at
        for item in items
        if isinstance(item, Text | Question)
        for each in interruptions(item.markdown)
    )
    unnamed = Counter()  # prompts whose ending does not say which one it is for
    for said, state in states.items():
        require(state not in (None, "queued", "running", "ignored"), 2, f"message {said.number} is {state}")
        named = cut_short[said.event.ref.sent_at] + sum(
            text.startswith(f"answer-{said.number}-0") or bool(re.search(rf"cause-{said.number}\b", text))
            for text in heard
        )
        require(named <= 1, 2, f"message {said.number} ended {named} times")
        require(not said.runs or state not in ("refused", "expired"), 2, f"{state}, and yet it ran")
        if not named and said.kind in PROMPTS and said not in joined:
            unnamed[state] += 1
        require(state != "expired" or said.taken_at - said.at > MAX_AGE, 2, "expired before its time")
    require(not unnamed.pop("expired", 0) or count(Say.EXPIRED, heard), 2, "expired without a notice")
    require(unnamed <= _notices(with_repeats), 2, f"{unnamed} ended, and the chat heard {_notices(heard)}")
    require(_notices(heard) <= Counter(states.values()), 2, f"too many notices: {_notices(heard)}")


def _notices(heard):
    def counts(*phrases):
        return sum(count(phrase, heard) for phrase in phrases)

    discarded = sum(int(number) for text in heard for _, number in placeholders(text, "count", Say.DISCARDED))
    return Counter(
        stopped=discarded + counts(Say.STOPPED_TURN, Say.CANCELLED, Say.MESSAGE_DELETED),
        answered=counts(Say.STEERED, Say.ROUNDTABLE_NOTED),
        unknown=counts(Say.STEER_UNSURE),
        failed=counts(Say.SILENT),
        refused=counts(Say.QUEUE_FULL, Say.ROUNDTABLE_NONE, Say.NO_SUCH_RETRY, Say.NO_COPY),
    )


def _commands_took_effect(record, states):
    """A prompt runs in the project and the thread that the commands before it chose."""
    project, threads = "default", {}
    used = {said: (request, thread) for said, request, thread in record.started}
    if any(said.kind == "steer" and said in used for said in states):
        return  # words that the agent declined join the queue later than they were sent
    for said, state in states.items():
        if said.kind == "project" and state == "answered":
            project = said.cue
        elif said.kind == "new" and state == "answered":
            threads.pop(project, None)
        elif said.kind in IN_ORDER and said in used:
            request, thread = used[said]
            assert request.workspace.folder.name == project, f"message {said.number} ran in the wrong project"
            known = threads.setdefault(project, [None])
            assert request.thread in known, f"message {said.number} ran in the wrong thread"
            # Only an answer shows that the thread was stored.
            threads[project] = [thread] if state == "answered" else [*known, thread]
