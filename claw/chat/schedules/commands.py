"""`/schedule`: making a schedule, listing a chat's schedules, and pausing, running or deleting one.

A schedule is named by its id, and not by a place in the list, which each deletion would change.
"""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from claw.chat.chat import MAX_BUTTONS, Refused, verbatim
from claw.chat.commands.job import Call, CommandJob, Response, refusal
from claw.chat.commands.menus import button, reply_with_menu
from claw.chat.job import Job
from claw.chat.parsing import detect_language, tidy, unquoted
from claw.chat.questions import new_id
from claw.chat.schedules import proposals, view
from claw.chat.schedules.making import draft, put_into_effect, zone_for_new
from claw.core.outbound import Button
from claw.store.schedules import Schedule
from claw.texts import Phrase, Say, paragraphs
from claw.triggers.cron import BadTiming
from claw.triggers.occurrences import run_now, started
from claw.triggers.schedule_times import Typed, read_typed, timing_of

WITH_OWN_BUTTONS = 3  # more would fill a phone's screen, so each then gets one button that opens it

_VERBS = {
    **dict.fromkeys(("list", "ls", "all", "列表"), "list"),
    **dict.fromkeys(("show", "查看"), "show"),
    **dict.fromkeys(("pause", "stop", "off", "暂停"), "pause"),
    **dict.fromkeys(("resume", "unpause", "恢复"), "resume"),
    **dict.fromkeys(("run", "执行", "立即执行"), "run"),
    **dict.fromkeys(("delete", "remove", "rm", "del", "cancel", "删除", "取消"), "delete"),
    **dict.fromkeys(("confirm", "yes", "确认"), "confirm"),
    **dict.fromkeys(("discard", "no", "放弃"), "discard"),
    **dict.fromkeys(("help", "帮助"), "help"),
}
_ID = r"[a-z]\d[a-z]\d[a-z]"
# Anything more, as in "run the tests at noon", is a task in plain words.
_ACTION = re.compile(
    rf"(?P<verb>{'|'.join(_VERBS)})(?: now)?(?:(?: |(?={_ID}))(?P<id>[a-z0-9]+)(?: now)?(?P<mine> mine)?)?"
)


def schedule(call: Call) -> Job:
    words = " ".join(tidy(unquoted(word)) for word in call.argument.split(maxsplit=4)) or "list"
    action = _ACTION.fullmatch(f"show {words}" if re.fullmatch(_ID, words) else words)
    verb = _VERBS[action["verb"]] if action else None
    if call.message.from_bot and verb not in ("list", "show", "help"):
        return refusal(call, call.chat.text(Say.SCHEDULE_NOT_FOR_BOTS))
    if action and verb:
        act = partial(_act, call, verb, action["id"] or "", has_read=bool(action["mine"]))
        return CommandJob(call.store, call.chat, call.message, lambda _: act())
    try:
        typed = read_typed(call.argument)
    except BadTiming as why:
        return refusal(call, why.text(call.chat.language))
    if language := detect_language(typed.task if typed else call.argument):
        call.store.save(call.chat.key, partial(call.store.chats.set_language, call.chat.key, language))
    return _making_job(call, typed) if typed else proposals.PlainWordsTurn(call)


def _making_job(call: Call, typed: Typed) -> Job:
    """It waits in the queue only if a command there may change the chat's project or agent."""
    chat, message = call.chat, call.message
    sent_at = time.time() - max(message.age, 0)  # a delay counts from then

    def make() -> str:
        if not typed.task:
            raise Refused(paragraphs(chat.text(Say.SCHEDULE_NEEDS_TASK), chat.text(Say.SCHEDULE_EXAMPLES)))
        if not call.services.roster(chat).allows(message.ref.sender):
            raise Refused(chat.text(Say.SENDER_REVOKED))
        try:
            timing = timing_of(typed, zone_for_new(call.services.settings), sent_at)
        except BadTiming as why:
            raise Refused(why.text(chat.language)) from why
        project, now = call.choices.require_project(), time.time()
        made = draft(call.services, chat, message, project, typed.task, timing, now)
        return put_into_effect(call.services, chat, made, message.ref.sender, now)

    waits = any(job.changes_choices for job in call.activity.jobs)
    return CommandJob(call.store, chat, message, lambda _: make(), queues=waits)


def _act(call: Call, verb: str, name: str, *, has_read: bool) -> Response:
    chat, schedules = call.chat, call.store.schedules
    confirmed, proposed = schedules.confirmed(chat.key), schedules.proposed(chat.key)
    if verb == "list":
        return _list(call, confirmed)
    if verb == "help":
        return paragraphs(chat.text(Say.SCHEDULE_EXAMPLES), chat.text(Say.SCHEDULES_USAGE, id="k3f9a"))
    # A bare "cancel" just after a proposal must not delete the chat's only schedule.
    means_proposal = any(name in ("", each.id) for each in proposed)
    if verb in ("confirm", "discard") or (verb == "delete" and means_proposal):
        if any(each.id == name for each in confirmed):
            raise Refused(chat.text(Say.PROPOSAL_TAKEN))
        proposal = _named(call, proposed, name, Say.PROPOSAL_NOT_OPEN)
        if verb == "confirm":
            return proposals.confirm(call, proposal)
        proposals.discard(call.store, chat, proposal)
        return None if call.message.pressed and chat.shows_offers else chat.text(Say.PROPOSAL_DISCARDED)
    found = _named(call, confirmed, name, Say.NO_SUCH_SCHEDULE)
    if verb == "show":
        return _show(call, found, view.title(chat, found), view.actions(chat, found))
    is_own = found.creator == call.message.ref.sender
    if not (is_own or call.is_from_owner):
        raise Refused(chat.text(Say.SCHEDULE_IS_ANOTHERS))
    if verb == "resume" and found.state != "paused":
        raise Refused(view.headline(chat, Say.SCHEDULE_NOT_PAUSED, found))
    if verb in ("run", "resume") and not (is_own or has_read):
        # The list shows only the start of a text, and the owner has more rights than its author.
        label = Say.SCHEDULE_RUN_AS_MINE if verb == "run" else Say.SCHEDULE_RESUME_AS_MINE
        go_on = Button(chat.text(label), f"/schedule {verb} {found.id} mine")
        return _show(call, found, chat.text(Say.SCHEDULE_READ_FIRST), [go_on])
    return _CHANGES[verb](call, found)


def _named(call: Call, among: Sequence[Schedule], name: str, missing: Phrase) -> Schedule:
    """The only one needs no name. Raises `Refused`."""
    chat, found = call.chat, [each for each in among if name in ("", each.id)]
    if len(found) > 1:
        raise Refused(chat.text(Say.SCHEDULE_WHICH, ids=chat.listed(chat.name(each.id) for each in found)))
    if not found:
        raise Refused(chat.text(missing))
    return found[0]


def _list(call: Call, schedules: Sequence[Schedule]) -> Response:
    chat = call.chat
    if not schedules:
        return paragraphs(chat.text(Say.NO_SCHEDULES), chat.text(Say.SCHEDULE_EXAMPLES))
    parts = [chat.text(Say.SCHEDULES), *(view.entry(chat, each) for each in schedules)]
    if not chat.shows_offers or len(schedules) > MAX_BUTTONS:
        parts.append(chat.text(Say.SCHEDULES_USAGE, id=schedules[-1].id))
    if len(schedules) <= WITH_OWN_BUTTONS:
        menus = [(view.title(chat, each), view.actions(chat, each)) for each in schedules]
    else:
        opening = [button(f"{each.id} {each.text}", f"/schedule show {each.id}") for each in schedules]
        menus = [(chat.text(Say.SCHEDULES_OPEN), opening[:MAX_BUTTONS])]
    reply_with_menu(call, parts, *menus, urgent=True)
    return None


def _show(call: Call, schedule: Schedule, asked: str, buttons: Sequence[Button]) -> Response:
    """All of a schedule, followed by what can be done with it."""
    chat = call.chat
    text = paragraphs(view.whole_text(schedule), view.facts(chat, schedule, time.time()))
    chat.end_with_offer(call.message, "answered", text, chat.offer(new_id(), asked, buttons))
    return None


def _pause(call: Call, schedule: Schedule) -> Response:
    call.store.schedules.save(paused := replace(schedule, state="paused"))
    said = paragraphs(view.headline(call.chat, Say.SCHEDULE_PAUSED, paused), _about_run(call, paused))
    if call.message.pressed:  # the button that was pressed does not turn into "Resume"
        return view.with_actions(call.chat, said, paused)
    return paragraphs(said, call.chat.text(Say.SCHEDULE_HOW_TO_RESUME, id=paused.id))


def _resume(call: Call, schedule: Schedule) -> Response:
    """It becomes the schedule of whoever resumes it."""
    chat, now = call.chat, time.time()
    if schedule.next_at is None:
        return _run(call, schedule)
    call.store.schedules.save(resumed := started(schedule, call.message.ref.sender, now))
    return paragraphs(view.headline(chat, Say.SCHEDULE_RESUMED, resumed), view.facts(chat, resumed, now))


def _run(call: Call, schedule: Schedule) -> Response:
    if still_going := _about_run(call, schedule):
        raise Refused(still_going)
    if call.store.triggered_runs.count_today() >= (cap := call.services.settings.max_daily_runs):
        raise Refused(call.chat.text(Say.SCHEDULE_CAP_REACHED, limit=cap))  # the gate says so only once a day
    call.store.schedules.save(run_now(schedule, call.message.ref.sender, call.message.ref.id))
    return view.headline(call.chat, Say.SCHEDULE_STARTED, schedule)


def _delete(call: Call, schedule: Schedule) -> Response:
    """The reply has all that it takes to make it again, since a thumb can slip."""
    call.store.schedules.remove(schedule.id)
    was = verbatim(f"{schedule.timing.cron} {schedule.text}".strip()) or view.whole_text(schedule)
    return paragraphs(
        view.headline(call.chat, Say.SCHEDULE_DELETED, schedule), was, _about_run(call, schedule)
    )


def _about_run(call: Call, schedule: Schedule) -> str:
    """Empty unless its last run is queued or running."""
    if (run := schedule.run) is None:
        return ""
    recorded = call.store.messages.find(schedule.chat.account, run.message)
    is_open = recorded.state in ("queued", "running") if recorded else not run.is_sent
    return call.chat.text(Say.SCHEDULE_RUN_GOES_ON) * is_open


_CHANGES: dict[str, Callable[[Call, Schedule], Response]] = {
    "pause": _pause,
    "resume": _resume,
    "run": _run,
    "delete": _delete,
}
