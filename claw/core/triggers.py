"""Tasks that no person sent: those of scripts, schedules and webhooks."""

import hashlib
from typing import Literal

from claw.core.access import AccessLevel
from claw.core.inbound import Message
from claw.core.keys import TRIGGERED

Trigger = Literal["script", "schedule", "webhook"]


class Triggered(Message, frozen=True, kw_only=True):
    """A prompt that claw sends to a chat itself. It passes the gate like any message, and is never a command.

    `ref.sender` is the user whose rights it has, and `ref.id` comes from `triggered_id`. A script's prompt
    goes on with the chat's thread. Any other gets a new thread, which the chat does not keep.
    """

    trigger: Trigger
    name: str = ""  # the schedule's id or the hook's name, for the line above each reply
    project: str | None = None  # a `project_id`; None is the project that the chat is in
    agent: str | None = None  # None is the chat's agent in that project
    level: AccessLevel = "read"  # only for a webhook; the others have the chat's level
    payload: str = ""  # a stranger's data, which the agent gets as a quotation
    missed_at: float | None = None  # for a late run of a schedule: the Unix time at which it was due
    zone: str = ""  # the schedule's time zone, in which that time is shown


def trigger_of(message_id: str) -> str:
    """Which `Trigger` made an id of `triggered_id`."""
    return message_id.removeprefix(TRIGGERED).partition(":")[0]


def triggered_id(trigger: Trigger, key: str) -> str:
    """The message id of one run. The gate lets each id through once, so `key` decides what is a repeat."""
    digest = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
    return f"{TRIGGERED}{trigger}:{digest[:32]}"
