"""What goes on in the chats of all accounts: the tasks that run or wait, and the schedules.

Only a web chat has words here. Of any other, the page gets ids, times and states.
"""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from claw.chat.agent_names import label_of
from claw.chat.services import Services
from claw.config.settings import WEB
from claw.core.keys import ChatKey
from claw.core.triggers import trigger_of
from claw.store.messages import Unfinished, first_task
from claw.store.schedules import Schedule
from claw.triggers.addresses import address_of

State = Literal["asking", "running", "waiting"]
_ORDER: tuple[State, ...] = ("asking", "running", "waiting")


class Place(Struct, frozen=True):
    """A chat of any account."""

    address: str  # as `claw chats` lists it
    account: str
    kind: str
    peer: str
    topic: str
    owner: bool  # whether it is the private chat of the account's owner


class BusyChat(Struct, frozen=True):
    """A chat in which something runs, waits or needs an answer."""

    chat: Place
    state: State
    task: str | None  # the code of the task that Stop would end; None if only a question is open
    since: float | None  # when that task was sent
    trigger: str  # "script", "schedule" or "webhook" if no person sent it
    queued: int  # tasks behind it


class ListedSchedule(Struct, frozen=True, rename="camel"):
    """A schedule. Its `text` is empty unless it belongs to a web chat."""

    id: str
    chat: Place
    text: str
    cron: str
    zone: str
    next_at: float | None
    paused: bool
    failures: int
    agent: str
    project: str


def busy_chats(services: Services) -> list[BusyChat]:
    """Those that need an answer come first."""
    store = services.store
    tasks: dict[ChatKey, list[Unfinished]] = defaultdict(list)
    for task in store.messages.unfinished():
        tasks[task.chat].append(task)
    asking = {key for key, _ in store.questions.all()} | set(store.roundtables.at_checkpoints())

    def describe(key: ChatKey) -> BusyChat:
        place, task = _place(services, key), first_task(tasks[key])
        if task is None:
            return BusyChat(place, "asking", None, None, "", 0)
        state: State = "asking" if key in asking else "running" if task.started else "waiting"
        trigger = trigger_of(task.ref.id) if task.ref.is_triggered else ""
        return BusyChat(place, state, task.ref.code, task.ref.sent_at, trigger, len(tasks[key]) - 1)

    # The messages of an account that is not served stay open until it is back, though nothing runs there.
    chats = [describe(key) for key in tasks.keys() | asking if key.account in services.all_outboxes]
    return sorted(chats, key=lambda chat: (_ORDER.index(chat.state), chat.since or 0, chat.chat.address))


def listed(services: Services, schedule: Schedule) -> ListedSchedule:
    return ListedSchedule(
        id=schedule.id,
        chat=_place(services, schedule.chat),
        text=schedule.text if schedule.chat.account == WEB else "",
        cron=schedule.timing.cron,
        zone=schedule.timing.zone,
        next_at=schedule.next_at,
        paused=schedule.state == "paused",
        failures=schedule.failures,
        agent=label_of(schedule.agent),
        project=schedule.project_label,
    )


def _place(services: Services, key: ChatKey) -> Place:
    is_owners = key.kind == "private" and services.roster_of(key.account).is_owner(key.peer)
    return Place(address_of(key), key.account, key.kind, key.peer, key.topic, is_owners)
