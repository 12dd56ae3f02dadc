"""`/roundtable`, `/continue` and `/finish`, and the messages that an open roundtable hears."""

from functools import partial

from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call, CommandJob, Conclusion, Result, refusal
from claw.chat.job import Activity, Job, Placement
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.roundtable.job import RoundJob, resume
from claw.chat.services import Services
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.voice import transcribed
from claw.store.database import StoreError
from claw.texts import Say


def start(call: Call) -> Job:
    if _last_step(call.activity) not in (None, "finish"):
        return refusal(call, call.chat.text(Say.ROUNDTABLE_ALREADY_OPEN))
    return RoundJob(call, "start")


def next_round(call: Call) -> Job:
    if last := _last_step(call.activity):
        why = Say.ROUNDTABLE_FINISHING if last == "finish" else Say.ROUNDTABLE_IN_ROUND
        return refusal(call, call.chat.text(Say.ROUNDTABLE_STALE if call.message.pressed else why))
    return RoundJob(call, "continue")


def finish(call: Call) -> Job:
    """Typed during a round, it waits for that round."""
    last = _last_step(call.activity)
    if last and call.message.pressed:
        return refusal(call, call.chat.text(Say.ROUNDTABLE_STALE))
    if last == "finish":
        return refusal(call, call.chat.text(Say.ROUNDTABLE_FINISHING))
    return RoundJob(call, "finish")


def _rounds(activity: Activity) -> list[RoundJob]:
    """Those that run or wait."""
    return [job for job in activity.jobs if isinstance(job, RoundJob) and job.is_working]


def _last_step(activity: Activity) -> str | None:
    rounds = _rounds(activity)
    return rounds[-1].step if rounds else None


def interjection(services: Services, chat: Chat, prompt: Prompt, activity: Activity) -> Job | None:
    """The job that passes the words to an open roundtable. None if they are a prompt for the agent.

    They are a prompt after `/finish`, where they wait for the minutes, and after a stop.
    """
    rounds = _rounds(activity)
    is_ending = any(job.step == "finish" for job in rounds)
    if (
        prompt.origin != "person"
        or is_ending
        or any(job.placement is Placement.STOP for job in activity.jobs)
    ):
        return None
    checkpoints = Checkpoints(chat, services.store, services.questions)
    try:
        is_listening = checkpoints.is_listening()
    except StoreError:  # a job has to be chosen now
        is_listening = bool(rounds)
    if not is_listening:
        return None
    return CommandJob(services.store, chat, prompt.event, _Interjection(services, chat, prompt, checkpoints))


class _Interjection:
    """The function of the job that passes a message to the roundtable."""

    def __init__(self, services: Services, chat: Chat, prompt: Prompt, checkpoints: Checkpoints) -> None:
        self._services = services
        self._chat = chat
        self._prompt = prompt
        self._checkpoints = checkpoints
        self._heard = False  # by a running round, which no failed write takes back

    def __call__(self, activity: Activity) -> Result:
        prompt = self._prompt
        if prompt.files:
            raise Refused(self._chat.text(Say.ROUNDTABLE_TAKES_NO_FILES))
        return self._transcribe(activity) if prompt.voice_notes else self._pass_on(prompt, activity)

    async def _transcribe(self, activity: Activity) -> Conclusion:
        return partial(self._pass_on, await transcribed(self._services, self._chat, self._prompt), activity)

    def _pass_on(self, prompt: Prompt, activity: Activity) -> str:
        chat, rows = self._chat, self._services.store.roundtables
        if (row := rows.of(chat.key)) is None:
            raise Refused(chat.text(Say.ROUNDTABLE_NONE))
        running = next((job.roundtable for job in _rounds(activity) if job.roundtable), None)
        if not self._heard:
            roundtable = running or resume(self._services, chat, row)
            if not roundtable.interject(replace(prompt, speaker="").for_agent()):
                raise Refused(chat.text(Say.ROUNDTABLE_FULL))
            self._heard = running is not None
            if row.round:
                rows.put(chat.key, row._replace(saved=roundtable.save()))
        noted = chat.text(Say.ROUNDTABLE_NOTED)
        return noted if running else f"{noted} {self._checkpoints.options(row)}"
