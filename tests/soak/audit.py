"""Holds a ledger against claw's promises."""

import hashlib
import math
from collections import Counter, defaultdict
from itertools import pairwise

from claw.delivery.long_texts import MAX_MESSAGES
from claw.texts import Say
from tests.links.rigs import OWNER, STRANGER
from tests.soak import excuses, labels
from tests.soak.agents import AGENTS
from tests.soak.model import report_for

NEVER_REPEAT = ("web", "feishu", "discord")  # they take a key with each message
# Where a long answer goes as a file.
PRIVATE_FILES = ("telegram", "feishu", "wechat", "dingtalk", "wecom", "slack", "discord")
LINK_FAULTS = ("cut", "silence", "edited account")
HANG_UP = 3.0  # seconds; an agent says that it has stopped, and closes its model's connection just afterwards
# All that claw may say without ending a message.
REMARKS = (
    *(Say.QUEUED, Say.WAITING_FOR_SLOT, Say.STILL_WORKING, Say.GONE_QUIET, Say.RETRYING),
    *(Say.CANNOT_RECORD, Say.STOPPING_UNRECORDED, Say.COMMANDS_WERE_ENDED, Say.ASK_RUN_WITHOUT),
    *(Say.WAS_BLOCKED, Say.LEVEL_REFUSED, Say.CODEX_LEVEL_REFUSED),
    *(Say.THREAD_GONE, Say.OTHER_THREAD_GONE),  # a killed agent may not have saved a new thread
    *(Say.ASK_RETRY, Say.CONTEXT_NEARLY_FULL),
    *(Say.ONE_FILE_CHANGED, Say.FILES_CHANGED, Say.WRITE_FOR_MORE),
)
# Remarks that only a full disk explains.
NO_ROOM = (Say.WHOLE_FOLLOWS, Say.FILE_NOT_SENT, Say.RUNS_WITHOUT_CHECKPOINTS, Say.TURN_NOT_SAVED)


class Audit:
    """`findings` are (promise, what happened); `counts` are the figures."""

    def __init__(self, ledger):
        self.findings = [("leak", leak) for leak in ledger.leaks]
        self.findings += [("error", error) for error in ledger.errors]
        self.counts = Counter(f"fault: {fault.kind}" for fault in ledger.faults)
        self.counts["agents that claw killed for a stop"] = sum(
            len(ledger.all_events("forced", each)) for each in AGENTS
        )
        for chat in ledger.chats:
            _ChatAudit(ledger, chat, self.findings, self.counts).run()

    @property
    def broken(self):
        return {promise for promise, _ in self.findings}


class _ChatAudit:
    """The checks of one chat."""

    def __init__(self, ledger, chat, findings, counts):
        self._ledger, self._chat, self._findings, self._counts = ledger, chat, findings, counts
        self._copies = defaultdict(list)  # by key
        for delivery in chat.deliveries:
            self._copies[delivery.key].append(delivery)
        self._remarks = self._copies.pop("", [])
        self._replies = [first for first, *_ in self._copies.values()]
        self._pieces = {piece for reply in self._replies for piece in reply.pieces}

    def run(self):
        for message in self._chat.messages:
            if message.is_heeded:
                self._check_message(message)
            else:
                self._check_ignored(message)
        if self._chat.name == STRANGER:
            self._check_hints()
            return
        self._check_order()
        self._check_addressees()
        for remark in self._remarks:
            self._check_remark(remark)
        for key, copies in self._copies.items():
            self._check_repeats(key, copies)

    def _find(self, promise, what):
        self._findings.append((promise, what))

    def _runs(self, message):
        return self._ledger.runs.get(message.tag, [])

    def _endings(self, message):
        """Each as the way in which it ended, and the reply that says so."""
        found = {}
        for reply in self._replies:
            for each, ending in reply.endings.items():
                if message.has_id(each):  # a text whose file failed comes again whole, under the same label
                    found.setdefault(labels.label(reply.endings), (ending, reply))
        return list(found.values())

    def _ended_as(self, message):
        return next((ending for ending, _ in self._endings(message)), None)

    def _task_of(self, message):
        """The messages that were joined with this one, itself included. One reply ends them all."""
        [(ending, reply)] = self._endings(message)
        if ending in ("stopped", "unknown"):  # such a notice may end several tasks
            return [message]
        return [each for each in self._chat.messages if any(map(each.has_id, reply.endings))]

    # Strangers get nothing.

    def _check_ignored(self, message):
        self._counts["messages from strangers" if message.by == STRANGER else "messages not to the bot"] += 1
        if self._runs(message) or (self._chat.name != STRANGER and self._endings(message)):
            self._find("stranger obeyed" if message.by == STRANGER else "spoke unasked", message.tag)

    def _check_hints(self):
        for delivery in self._chat.deliveries:
            if not delivery.says(Say.STRANGER):
                self._find("stranger obeyed", f"one on {self._chat.link} was told: {delivery.text}")

    # Each message runs at most once, and ends once, for a reason.

    def _check_message(self, message):
        self._counts[f"messages: {message.task}"] += 1
        if (times := max(len(self._runs(message)), len(self._ledger.all_events("asked", message.tag)))) > 1:
            self._find("ran twice", f"{message.tag} ran {times} times")
        if command := self._ledger.commands.get(message.tag):
            self._check_command(message, command)
        match self._endings(message):
            case [] if message.task == "more":
                pass  # the rest of the paused text is its answer
            case []:
                is_lost = self._ledger.first_event("received", message.tag)
                self._find("answer lost" if is_lost else "never ended", f"{message.tag} got no reply")
            case [("answered", reply)] if message.is_stop:
                self._check_stop(message, reply)
            case [("answered", _)] if message.is_prompt:
                self._check_answer(message)
            case [("answered", _)]:
                pass
            case [(ending, reply)]:
                self._check_notice(message, ending, reply)
            case several:
                self._find("ended twice", f"{message.tag}: {[reply.text for _, reply in several]}")

    def _check_notice(self, message, ending, reply):
        self._counts[f"ended: {ending}"] += 1
        if not any(self._has_cause(each, ending, reply) for each in self._task_of(message)):
            self._find("ended for no reason", f"{message.tag} as {ending}: {reply.text}")
        runs = self._runs(message)
        is_denied = reply.says(Say.WAS_WAITING) and not reply.says(Say.WAS_RUNNING)
        if runs and (is_denied or ending == "refused"):
            self._find("run denied", f"{message.tag} ran, but: {reply.text}")
        if not any(run.has_answer for run in runs):
            return
        if excuse := excuses.for_lost_answer(self._ledger, self._chat, message):
            self._counts[excuse] += 1
        else:
            self._find("answer lost", f"claw had the answer to {message.tag}, but said: {reply.text}")

    def _has_cause(self, message, ending, reply):
        ledger, chat, span = self._ledger, self._chat, (message.sent, reply.at)
        match ending:
            case "stopped":
                return any(each.is_stop and each.is_ended_by(reply) for each in chat.after(message))
            case "unknown":
                return any(ledger.kill_of(event.claw) for event in ledger.hearings(message))
            case "failed":
                return any(run.refused for run in self._runs(message)) or self._lost_its_agent(message, reply)
            case "refused" if reply.says(Say.EARLIER_FILE_REFUSED):
                return any(self._ended_as(each) == "refused" for each in chat.before(message) if each.files)
            case "refused" if reply.says(Say.TOO_MANY_FILES):
                return any(each.task == "files only" for each in chat.before(message))
            case "refused" if message.files:
                return ledger.had_fault(["full disk", *LINK_FAULTS], *span, chat.link)
        return False

    def _lost_its_agent(self, message, reply):
        """On a busy machine, an agent may be too slow for another chat's stop, and claw then kills it."""
        ledger, asked = self._ledger, self._ledger.first_event("asked", message.tag)
        forced = ledger.all_events("forced", message.agent)
        if asked:
            return ledger.kill_of(asked.agent) or any(each.agent == asked.agent for each in forced)
        was_forced = any(message.sent <= each.at <= reply.at for each in forced)
        return was_forced or ledger.had_fault(["kill agent"], message.sent, reply.at, message.agent)

    def _check_order(self):
        ran = list(filter(self._runs, self._chat.messages))
        for earlier, later in pairwise(ran):
            if self._runs(later)[0].began < self._runs(earlier)[0].began:
                self._find("out of order", f"{later.tag} ran before {earlier.tag}")
        # A stop may pause a huge answer, which later ones then pass.
        answered = [each for each in ran if self._ended_as(each) == "answered" and each.task != "huge answer"]
        places = {each: self._replies.index(self._endings(each)[0][1]) for each in answered}
        for earlier, later in pairwise(answered):
            if places[later] < places[earlier]:
                self._find("out of order", f"the answer to {later.tag} came before that to {earlier.tag}")

    # A finished reply arrives: whole, in its own chat, and with its files.

    def _check_answer(self, message):
        self._counts[f"ended: answered by {message.agent}"] += 1
        if not (runs := self._runs(message)) or not (run := runs[-1]).has_answer:
            self._find("answer lost", f"{message.tag} was called answered, but the model had not finished")
            return
        if not self._ledger.first_event("received", message.tag):
            self._find("error", f"the tap missed the answer to {message.tag}, so it would excuse its loss")
        if self._ledger.first_event("waited", message.tag):
            self._find(
                "answer at risk", f"claw did not save that to {message.tag} at once, so a kill could lose it"
            )
        if missing := [piece for piece in run.said if piece not in self._pieces]:
            self._find("answer lost", f"{message.tag} lacks {missing[:3]}")
        self._check_length(message, set(run.said))
        self._check_files(message, run)

    def _check_length(self, message, said):
        texts = [each for each in self._replies if each.file is None and said.intersection(each.pieces)]
        file_failed = any(each.says(Say.WHOLE_FOLLOWS) and each.at >= message.sent for each in self._remarks)
        if len(texts) > MAX_MESSAGES and self._chat.link in PRIVATE_FILES and not file_failed:
            self._find("flood", f"the answer to {message.tag} took {len(texts)} messages")

    def _check_files(self, message, run):
        """Files without words are owed to the next prompt, and pass to a later one if that does not run."""
        self._counts["files read by an agent"] += len(run.files)
        heeded = (each for each in self._chat.before(message) if each.is_heeded)
        earlier = [each for each in heeded if each.task not in ("more", "collect")]
        waiting = [each for each in earlier if each.task == "files only"]
        owed = [each for each in waiting[-1:] if each is earlier[-1] and self._is_pending(each)]
        task = self._task_of(message)
        if not _hashes([*owed, *task]) <= run.files.items() <= _hashes([*waiting, *task]):
            self._find("file lost", f"{message.tag} had the agent read {run.files}")
        if run.sent_file:
            if labels.send_key(report_for(message.tag)) in self._copies:
                self._counts["files sent by an agent"] += 1
            elif not any(each.says(Say.FILE_NOT_SENT) and message.tag in each.text for each in self._remarks):
                self._find("file lost", f"the file of {message.tag} never came")
        elif run.sent_file is False and not self._ledger.had_fault(["full disk"], run.began, run.active):
            self._find("file lost", f"claw would not send the file of {message.tag}")

    def _is_pending(self, files):
        """Whether they were kept for the next prompt, and did not join one that was sent with them."""
        return self._ended_as(files) == "answered" and not any(
            each.is_prompt for each in self._task_of(files)
        )

    def _check_addressees(self):
        own = {message.tag for message in self._chat.messages}
        for reply in self._replies:
            foreign = [piece for piece in reply.pieces if labels.TAG.search(piece)[0] not in own]
            foreign += [
                each for each in reply.endings if not any(m.has_id(each) for m in self._chat.messages)
            ]
            if foreign:
                self._find("wrong chat", f"{self._chat} got {foreign[0]}")

    def _check_remark(self, remark):
        if remark.says(*NO_ROOM) and self._ledger.had_fault(["full disk"], -math.inf, remark.at):
            self._counts["files not sent on a full disk"] += remark.says(Say.WHOLE_FOLLOWS, Say.FILE_NOT_SENT)
        elif remark.says(Say.COMMANDS_LOST) and self._ledger.had_fault(["kill claw"], -math.inf, remark.at):
            self._counts["chats told that a kill had ended their commands"] += 1
        elif remark.says(Say.CONFIG_BROKEN, Say.CONFIG_MENDED) and self._may_hear_of_config(remark):
            self._counts["notices about a broken config file"] += 1
        elif not remark.says(*REMARKS):
            self._find("error", f"{self._chat} was told: {remark.text}")

    def _may_hear_of_config(self, remark):
        """All the web chats are the owner's."""
        is_owners = self._chat.name == OWNER or self._chat.link == "web"
        return is_owners and self._ledger.had_fault(["broken config"], -math.inf, remark.at)

    def _check_repeats(self, key, copies):
        if len(copies) == 1:
            return
        reasons = [] if self._chat.link in NEVER_REPEAT else excuses.for_repeats(self._ledger, key)
        if len(reasons) < len(copies) - 1 or not all(reasons):
            self._find("sent twice", f"{self._chat} got {key!r} {len(copies)} times")
        else:
            self._counts.update(reasons[1 - len(copies) :])

    # Stop means stopped, and nothing else ends a command.

    def _check_stop(self, stop, reply):
        if reply.says(Say.ALREADY_STOPPING):
            return
        self._counts["stops confirmed"] += 1
        ledger = self._ledger
        for message in filter(lambda each: each.is_heeded, self._chat.before(stop)):
            asked = ledger.all_events("asked", message.tag)
            if any(event.at > reply.at for event in asked):
                self._find("not stopped", f"{message.tag} began after {stop.tag} was confirmed")
            elif any(ledger.kill_of(event.claw) for event in asked):
                continue  # what a killed claw leaves running is a leak
            if any(run.active > reply.at + HANG_UP for run in self._runs(message)):
                self._find("not stopped", f"the model worked on {message.tag} after {stop.tag}")
            if (command := ledger.commands.get(message.tag)) and command.seen > reply.at:
                self._find("not stopped", f"the command of {message.tag} outlived {stop.tag}: {reply.text}")

    def _check_command(self, message, command):
        ledger, asked = self._ledger, self._ledger.first_event("asked", message.tag)
        stops = (each for each in self._chat.after(message) if each.is_stop)
        kills = filter(None, (ledger.kill_of(asked.claw), ledger.kill_of(asked.agent)) if asked else ())
        deaths = [kill.began for kill in kills] + [ledger.shut_down]
        deaths += [
            each.at
            for each in ledger.all_events("forced", message.agent)
            if asked and each.agent == asked.agent
        ]
        notices = (each for each in self._remarks if each.says(Say.COMMANDS_WERE_ENDED))
        if any(stop.sent <= command.gone for stop in stops):
            self._counts["commands ended: by a stop"] += 1
        elif min(deaths) <= command.gone:
            self._counts["commands ended: with their agent or claw"] += 1
        elif any(notice.at >= command.seen for notice in notices):
            self._counts["commands ended: with a notice"] += 1
        else:
            self._find(
                "command ended", f"that of {message.tag} was gone at {command.gone:.2f}, without a word"
            )


def _hashes(messages):
    """Each of their files, as its name and its SHA-256."""
    files = (file for message in messages for file in message.files.items())
    return {(name, hashlib.sha256(content).hexdigest()) for name, content in files}
