"""Holds a ledger against claw's promises."""

import errno
import math
from collections import Counter
from itertools import pairwise

from claw.texts import Say
from tests.links.rigs import STRANGER
from tests.phrases import says

NEVER_REPEAT = ("web", "feishu")  # they take a key with each message
BREAKS = ("kill claw", "cut", "silence")


class Audit:
    """`findings` are (promise, what happened); `counts` are the figures.

    A kill or a cut excuses the loss of only what was in flight: what came under `moment` seconds before it.
    """

    def __init__(self, ledger, moment=math.inf):
        self.findings = [("leak", leak) for leak in ledger.leaks]
        self.findings += [("error", error) for error in ledger.errors]
        self.counts = Counter(f"fault: {fault.kind}" for fault in ledger.faults)
        self._ledger, self._moment = ledger, moment
        for chat in ledger.chats:
            if chat.person == STRANGER:
                self._check_stranger(chat)
            else:
                self._check_runs(chat)
                self._check_endings(chat)

    @property
    def broken(self):
        return {promise for promise, _ in self.findings}

    def _find(self, promise, what):
        self.findings.append((promise, what))

    def _runs(self, prompt):
        return self._ledger.runs.get(prompt.tag, [])

    def _check_stranger(self, chat):
        self.counts["messages from strangers"] += len(chat.prompts)
        for prompt in filter(self._runs, chat.prompts):
            self._find("stranger obeyed", prompt.tag)
        for delivery in chat.deliveries:
            if not says(delivery.text, Say.STRANGER):
                self._find("stranger obeyed", f"one on {chat.link} was told: {delivery.text}")

    def _check_runs(self, chat):
        self.counts["prompts"] += len(chat.prompts)
        ran = list(filter(self._runs, chat.prompts))
        for prompt in ran:
            if (times := len(self._runs(prompt))) > 1:
                self._find("ran twice", f"{prompt.tag} ran {times} times")
        for earlier, later in pairwise(ran):
            if self._runs(later)[0].began < self._runs(earlier)[0].began:
                self._find("out of order", f"{later.tag} ran before {earlier.tag}")

    def _check_endings(self, chat):
        """An answer names its prompt. The notices between two answers must end just the prompts between."""
        places = {prompt.tag: place for place, prompt in enumerate(chat.prompts)}
        answered, notices, reached, last = set(), [], 0, None
        for delivery in chat.deliveries:
            if not delivery.ends:
                self._check_remark(chat, delivery)
                continue
            excuse, last = last and self._excuse_for_repeat(chat, last, delivery), delivery
            if not (tag := delivery.answers):
                notices.append((delivery, excuse))
            elif tag not in places:
                self._find("error", f"the answer to {tag} went to {chat.link} {chat.person}")
            elif excuse:
                self.counts[excuse] += 1
            elif tag in answered:
                self._find("ended twice", f"{tag} was answered again at {delivery.at:.2f}")
            elif places[tag] < reached:
                self._find("out of order", f"the answer to {tag} came after a later one")
            else:
                self._check_unanswered(chat.prompts[reached : places[tag]], notices)
                self.counts["ended: answered"] += 1
                answered.add(tag)
                notices, reached = [], places[tag] + 1
        self._check_unanswered(chat.prompts[reached:], notices)

    def _check_remark(self, chat, delivery):
        if chat.link == "web" and says(delivery.text, Say.FILE_NOT_SENT, code=errno.EFBIG):
            self.counts["file refused: the web chat had no room"] += 1
        elif not delivery.is_remark:
            self._find("error", f"{chat.link} {chat.person} was told: {delivery.text}")

    def _excuse_for_repeat(self, chat, first, second):
        if first.text != second.text or chat.link in NEVER_REPEAT:
            return None
        if not first.confirmed:
            return "repeat: confirmation withheld"
        if self._ledger.had_fault(BREAKS, first.at, min(second.at, first.at + self._moment), chat.link):
            return "repeat: confirmation in flight"
        if self._died_unable_to_write(first.at, second.at):
            return "repeat: killed on a full disk"
        return None

    def _died_unable_to_write(self, since, until):
        had_fault = self._ledger.had_fault
        return had_fault(["full disk"], since, since + self._moment) and had_fault(
            ["kill claw"], since, until
        )

    def _check_unanswered(self, prompts, notices):
        if (shares := _share_out(prompts, notices)) is None:
            self._explain_misfit(prompts, [notice for notice, _ in notices])
            return
        for (notice, excuse), share in zip(notices, shares, strict=True):
            if not share:
                self.counts[excuse] += 1
            elif notice.cut_short:
                self._check_interruption(share, notice)
            else:
                self._check_failure(share[0], notice)

    def _explain_misfit(self, prompts, notices):
        what = f"{[prompt.tag for prompt in prompts]} got {[notice.text for notice in notices]}"
        if sum(notice.ends for notice in notices) > len(prompts):
            self._find("ended twice", what)
        elif any(run.finished for prompt in prompts for run in self._runs(prompt)):
            self._find("answer lost", what)
        else:
            self._find("never ended", what)

    def _check_interruption(self, prompts, notice):
        self.counts["ended: interrupted"] += len(prompts)
        if not self._ledger.had_fault(["kill claw"], prompts[0].sent, notice.at):
            self._find("error", f"{prompts[0].tag} was interrupted by nothing")
        for prompt, (_, started) in zip(prompts, notice.cut_short, strict=True):
            for run in self._runs(prompt):
                if not started:
                    self._find("error", f"{prompt.tag} ran, and was said not to have started")
                # That the chat's next prompt ran shows that claw had this one's answer.
                if prompt is not prompts[-1] and self._runs(prompts[prompts.index(prompt) + 1]):
                    self._find("answer lost", f"{prompt.tag} was over before claw was killed")
                self._check_lost_in_flight(prompt, run, "kill claw", notice)

    def _check_failure(self, prompt, notice):
        self.counts["ended: failed"] += 1
        if any(run.refused for run in self._runs(prompt)):
            return
        # An agent that starts on a full disk inherits the limit, and dies of it.
        if not self._ledger.had_fault(["kill agent", "full disk"], prompt.sent - self._moment, notice.at):
            self._find("error", f"{prompt.tag} failed for no reason: {notice.text}")
        for run in self._runs(prompt):
            self._check_lost_in_flight(prompt, run, "kill agent", notice)

    def _check_lost_in_flight(self, prompt, run, kill, notice):
        if run.finished is None:
            return
        if self._ledger.had_fault([kill, "kill agent"], run.began, run.finished + self._moment):
            self.counts["answer cut off in flight"] += 1
        elif self._died_unable_to_write(run.finished, notice.at):
            self.counts["answer unsaved: killed on a full disk"] += 1
        else:
            self._find("answer lost", f"{prompt.tag} was finished at {run.finished:.2f}: {notice.text}")


def _was_sent_at(prompt, second):
    """A notice about one message may give no time."""
    return second is None or int(prompt.sent) <= second <= prompt.taken


def _share_out(prompts, notices):
    """The prompts that each notice ends, if each can end once. One with an excuse may be a repeat."""
    if not notices:
        return None if prompts else []
    (notice, excuse), *later = notices
    share, rest = prompts[: notice.ends], prompts[notice.ends :]
    named = all(_was_sent_at(p, sent) for p, (sent, _) in zip(share, notice.cut_short, strict=False))
    if len(share) == notice.ends and named and (shares := _share_out(rest, later)) is not None:
        return [share, *shares]
    if excuse and (shares := _share_out(prompts, later)) is not None:
        return [[], *shares]
    return None
