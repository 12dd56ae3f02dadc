"""`/plan`, `/approve` and `/revise`: a read-only turn that ends with a plan, and the turns that follow it."""

import re
from itertools import takewhile

from msgspec.structs import replace

from claw.chat.addressing import read_request
from claw.chat.agent_names import agent_called
from claw.chat.chat import Refused
from claw.chat.commands.job import Call, CommandJob, refusal
from claw.chat.job import Activity, Job, Lane
from claw.chat.offers import Retried, is_failed_task
from claw.chat.parsing import tidy
from claw.chat.plans import ChatPlan
from claw.chat.services import Services
from claw.chat.turn.job import CheckedTurn, Turn
from claw.chat.turn.pending import files_on_their_way
from claw.chat.turn.prompt import Prompt
from claw.config.settings import Project
from claw.core.inbound import Message
from claw.store.plans import SavedPlan
from claw.texts import Say, sentences

CARRY_OUT = "The user has approved your plan. Planning is over: carry it out now."

_CODE = re.compile(r"[0-9a-f]{8}")


def plan(call: Call) -> Job:
    prompt = Prompt.from_command(call.message, call.argument, "plan")
    if not prompt.has_words or call.message.pressed:
        return refusal(call, call.chat.text(Say.PLAN_USAGE))
    return Turn(call.services, call.chat, prompt, files_on_their_way(call.activity))


def approve(call: Call) -> Job:
    code = tidy(call.argument)
    if code and not _CODE.fullmatch(code):
        return refusal(call, call.chat.text(Say.APPROVE_TAKES_NOTHING))
    if not code and isinstance(call.message, Retried):  # it may have meant an older plan
        return refusal(call, call.chat.text(Say.SEND_AGAIN))
    return _Approval(call, code)


def revise(call: Call) -> Job:
    """With words it revises the plan. Without, the sender's next message does."""
    prompt = Prompt.from_command(call.message, call.argument, "plan")
    if prompt.has_words and not _CODE.fullmatch(tidy(call.argument)):
        return _PlanFollowUp(call, prompt, "")

    def expect_words() -> str:
        chat, plans, code = call.chat, ChatPlan(call.chat, call.store), tidy(call.argument)
        found = plans.find(code, call.choices.require_project().place, is_typed=_is_typed(call, code))
        call.store.chats.switch(chat.key, found.thread, found.agent)
        plans.expect_revision(found, call.message.ref.sender)
        return sentences(chat.text(Say.WHAT_TO_REVISE), chat.text(Say.REPLY_IN_GROUP) * chat.needs_mention)

    return CommandJob(call.store, call.chat, call.message, lambda _: expect_words(), queues=True)


def add_to_plan_ahead(services: Services, prompt: Prompt, activity: Activity) -> None:
    """What a person writes while their plan is being made revises it, since they have yet to approve it.

    A message for an agent by name is a task of its own, and so is one behind a command such as `/new`.
    """
    message = prompt.event
    if not isinstance(message, Message) or isinstance(message, Retried) or prompt.origin != "person":
        return
    if (request := read_request(prompt.text)) and agent_called(request.name, services.profiles.all()):
        return
    for job in takewhile(lambda job: not job.changes_choices, reversed(activity.jobs)):
        if isinstance(job, Turn) and job.prompt.user == prompt.user:
            job.share_purpose(message)


def _is_typed(call: Call, code: str) -> bool:
    """A code comes from a button, even where the app has people type it."""
    return not (code or call.message.pressed)


class _PlanFollowUp(CheckedTurn):
    """A turn on the thread of the chat's plan, whichever thread or agent the chat has gone on to."""

    lane = Lane.PLANS

    def __init__(self, call: Call, prompt: Prompt, code: str) -> None:
        super().__init__(call.services, call.chat, prompt, files_on_their_way(call.activity))
        self.code = code
        self._is_typed = _is_typed(call, code)

    def _followed_plan(self, project: Project) -> SavedPlan:
        return self._plans.find(self.code, project.place, is_typed=self._is_typed)

    async def _check(self) -> None:
        if self._project:  # or else a command ahead of it has yet to decide that
            await self._store.retry(lambda: self._followed_plan(self._choices.require_project()))


class _Approval(_PlanFollowUp):
    """Carries out the plan that the person had before them, and no later one."""

    def __init__(self, call: Call, code: str) -> None:
        super().__init__(call, Prompt.from_command(call.message, CARRY_OUT, "task"), code)
        self._approved = [job.code for job in call.activity.jobs if isinstance(job, _Approval)]

    def _followed_plan(self, project: Project) -> SavedPlan:
        is_retry = is_failed_task(self.event)
        return self._plans.find(self.code, project.place, is_typed=self._is_typed, even_if_approved=is_retry)

    async def _check(self) -> None:
        await self._store.retry(self._name_the_plan, after=self._chat.key)
        if self.code in self._approved:
            raise Refused(self._chat.text(Say.PLAN_ALREADY_APPROVED))
        await super()._check()

    def _name_the_plan(self) -> None:
        if not self.code:
            self.code = self._followed_plan(self._choices.require_project()).code
            # For a retry. The service's copy has no code, and must not be taken for an edit.
            self.event = replace(self.event, text=f"/approve {self.code}", source="")

    def _mark_started(self) -> None:
        assert self._project
        self._plans.approve(self._followed_plan(self._project))
        super()._mark_started()
