"""A chat's plan between turns: offering it with Approve and Revise, and closing that offer."""

from claw.chat.chat import Chat, Refused
from claw.chat.joining import parts_of
from claw.core.inbound import Event
from claw.core.outbound import Button, Question, Settled, Text
from claw.store.plans import SavedPlan
from claw.store.store import Store
from claw.texts import Phrase, Say, sentences

MAX_REVISERS = 20  # who have pressed Revise and not yet said how; the latest are kept


class ChatPlan:
    """The latest plan of one chat. Its methods use the store as `Chat`'s do."""

    def __init__(self, chat: Chat, store: Store) -> None:
        self._chat = chat
        self._store = store
        self._plans = store.plans

    def offer(self, task: Event, project: str, agent: str, thread: str) -> Question | Text:
        """Make the answer to `task` the chat's plan, and return the question to post after that answer."""
        chat, code = self._chat, task.ref.code
        self._settle(earlier := self._plans.of(chat.key), Say.PLAN_REPLACED)
        # Others in a group may still be typing their changes, which must not run as tasks.
        authors = {part.ref.sender for part in parts_of(task)}
        waiting = earlier.revisers if earlier and earlier.thread == thread else ()
        revisers = tuple(user for user in waiting if user not in authors)
        self._plans.save(chat.key, SavedPlan(project, agent, thread, code, revisers=revisers))
        caveat = chat.text(Say.OTHER_MESSAGES_ARE_TASKS)
        if not chat.shows_offers:
            return Text(sentences(chat.text(Say.HOW_TO_APPROVE), caveat))
        approve = Button(chat.text(Say.APPROVE), f"/approve {code}")
        revise = Button(chat.text(Say.REVISE), f"/revise {code}")
        asked = sentences(chat.text(Say.ASK_ABOUT_PLAN), caveat)
        return chat.offer(_question_id(code), asked, (approve, revise))

    def find(self, code: str, project: str, *, is_typed: bool, even_if_approved: bool = False) -> SavedPlan:
        """The plan that a person means. Without a code, that is the latest. Raises `Refused`.

        Only a command that `is_typed`, and without a code, reaches a plan that was passed over.
        """
        plan, text = self._plans.of(self._chat.key), self._chat.text
        if plan is None or code not in ("", plan.code):
            raise Refused(text(Say.PLAN_NOT_OPEN if code else Say.NO_PLAN))
        if plan.is_approved and not even_if_approved:
            raise Refused(text(Say.PLAN_ALREADY_APPROVED))
        if plan.is_passed_over and not plan.is_approved and not is_typed:
            raise Refused(text(Say.PLAN_PASSED_OVER))
        if plan.project != project:
            raise Refused(text(Say.PLAN_ELSEWHERE))
        return plan

    def approve(self, plan: SavedPlan) -> None:
        """It is kept, so that a run which fails can be tried again."""
        self._settle(plan, Say.PLAN_APPROVED)
        self._plans.save(self._chat.key, plan._replace(is_approved=True, revisers=()))

    def expect_revision(self, plan: SavedPlan, user: str) -> None:
        revisers = tuple(dict.fromkeys((*plan.revisers, user)))[-MAX_REVISERS:]
        self._plans.save(self._chat.key, plan._replace(revisers=revisers))

    def waiting_in(self, project: str) -> SavedPlan | None:
        """The plan that is still on offer, if it is for this project."""
        plan = self._plans.of(self._chat.key)
        return plan if plan and plan.project == project and _is_on_offer(plan) else None

    def revised_by(self, user: str, project: str) -> SavedPlan | None:
        """The plan that this person's next message revises, unless the chat has left its thread."""
        plan = self._plans.of(self._chat.key)
        if plan is None or plan.project != project or user not in plan.revisers:
            return None
        is_current = self._store.chats.current_threads(self._chat.key).get(plan.agent) == plan.thread
        return plan if is_current else None

    def pass_over(self, thread: str) -> None:
        """A task has begun on this thread. It may carry the plan out, so a button could do that twice."""
        if (plan := self._plans.of(self._chat.key)) is None or plan.thread != thread:
            return
        if plan.is_approved:
            self._plans.forget(self._chat.key)
        elif not plan.is_passed_over:
            self._settle(plan, Say.PLAN_PASSED_OVER)
            self._plans.save(self._chat.key, plan._replace(is_passed_over=True))

    def _settle(self, plan: SavedPlan | None, outcome: Phrase) -> None:
        chat = self._chat
        if plan and _is_on_offer(plan) and chat.shows_offers:
            asked = chat.text(Say.ASK_ABOUT_PLAN)
            chat.post(Settled(_question_id(plan.code), asked, chat.text(outcome), optional=True))


def _is_on_offer(plan: SavedPlan) -> bool:
    return not (plan.is_approved or plan.is_passed_over)


def _question_id(code: str) -> str:
    return f"plan{code}"
