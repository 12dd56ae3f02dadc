"""`/race`: choosing its job, and showing a finished race's results and diffs."""

from contextlib import suppress
from functools import partial

from claw.chat.chat import Refused
from claw.chat.commands.job import Call, CommandJob, Conclusion, Response, Result, refusal
from claw.chat.job import Activity, Job
from claw.chat.race import view
from claw.chat.race.job import RaceJob
from claw.chat.race.lookup import in_folder_of, number_in, open_race, project_of
from claw.chat.race.pick import pick
from claw.chat.race.request import Request, read_request
from claw.chat.workflow import diff
from claw.chat.workflow.job import Work, WorkJob
from claw.chat.workflow.wording import explain
from claw.store.database import StoreError
from claw.texts import Say, paragraphs
from claw.workspace.git import Declined


def race(call: Call) -> Job:
    request, has_results = read_request(call.argument), False
    with suppress(StoreError):  # a job has to be chosen now
        has_results = bool((row := call.store.races.of(call.chat.key)) and row.saved)
    running = next((job for job in call.activity.jobs if isinstance(job, RaceJob) and job.is_working), None)
    if running and not has_results:
        live = None if call.chat.abilities.shows_columns else running.live_message()
        return refusal(call, paragraphs(live.text if live else "", call.chat.text(Say.RACE_STILL_RUNS)))
    # Behind a pick, a bare `/race` can only mean a new one.
    if has_results and not call.argument and not any(job.changes_choices for job in call.activity.jobs):
        request = Request("show")
    if request is None:
        return RaceJob(call)
    if request.verb == "pick":
        job = WorkJob(call, "race", partial(pick, call, request))
        job.changes_choices = True
        return job
    answer = partial(_diff, call, request) if request.verb == "diff" else partial(_show, call, request)
    return CommandJob(call.store, call.chat, call.message, answer)


def _show(call: Call, request: Request, _: Activity) -> None:
    found = open_race(call, request)
    view.post_results(call.services, call.chat, call.message, call.choices.require_project(), found)


def _diff(call: Call, request: Request, _: Activity) -> Result:
    chat, found = call.chat, open_race(call, request)
    number, project = number_in(chat, found, request), project_of(call, found)
    details = "" if request.rest else view.details_of(chat, found, number)
    if number not in found.with_results:
        return paragraphs(details, chat.text(Say.ENTRANT_HAS_NO_RESULT, number=number))
    work = Work(call.services, chat, call.message, in_folder_of(call, project, found, number))

    async def answer() -> Conclusion:
        try:
            changes = await diff.of_turn(work, found.id, diff.path_in(work, request.rest))
        except Declined as why:
            raise Refused(explain(chat, why)) from None
        return partial(
            send, await diff.show(work, changes, f"/race diff {number} ~{found.id} ", above=details)
        )

    def send(shown: Response | Conclusion) -> None:
        chat.end(
            call.message, "answered", shown() if callable(shown) else shown, urgent=isinstance(shown, str)
        )
        view.offer_pick(chat, found, number)

    return answer()
