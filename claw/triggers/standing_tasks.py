"""The webhooks and schedules, each with the project that it needs, for warning before a project moves."""

from typing import Literal, NamedTuple

from claw.core.keys import ChatKey
from claw.store.store import Store


class StandingTask(NamedTuple):
    """A task that is stored until it is deleted, and runs only while its project stays in place."""

    kind: Literal["hook", "schedule"]
    name: str
    chat: ChatKey
    project: str  # as `claw.chat.offers.project_id` gives it


def standing_tasks(store: Store) -> list[StandingTask]:
    hooks = [StandingTask("hook", each.name, each.chat, each.task.project) for each in store.hooks.all()]
    schedules = store.schedules.confirmed()
    return hooks + [StandingTask("schedule", str(each.id), each.chat, each.project) for each in schedules]
