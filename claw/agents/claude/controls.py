"""The requests that claw makes of a Claude Code process, apart from prompts, and what their replies hold."""

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import trio
from msgspec import Struct

from claw.agents.claude import wire
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.rpc import Future
from claw.core.recent import Recent

REPLY_WAIT = 20.0  # seconds; some requests make Claude Code ask its maker's service
MAX_UNANSWERED = 64

T = TypeVar("T")


class Command(Struct, frozen=True, rename="camel"):
    """A built-in command, a skill or a custom command."""

    name: str = ""
    description: str = ""
    argument_hint: str = ""
    aliases: list[str] = []
    builtin: bool = False


class Model(Struct, frozen=True, rename="camel"):
    """A row of Claude Code's menu of models."""

    value: str = ""  # mostly an alias, such as "opus"
    resolved_model: str = ""
    display_name: str = ""
    supported_effort_levels: list[str] = []


class Catalogue(Struct, frozen=True):
    """The reply to `initialize`. That to `reload_plugins` has the commands alone."""

    commands: list[Command] = []
    models: list[Model] = []


class ModelSettings(Struct, frozen=True, rename="camel"):
    """The settings that choose a model and its effort."""

    model: str | None = None
    effort_level: object = None
    model_settings: object = None  # an effort for each model
    env: dict[str, Any] = {}


class Settings(Struct, frozen=True):
    """The reply to `get_settings`."""

    effective: ModelSettings = ModelSettings()  # all the settings files, merged
    applied: ModelSettings = ModelSettings()  # what the next call to the model will use


class Acknowledgement(Struct, frozen=True):
    """A reply of which claw needs nothing."""


class Controls:
    """Matches one process's replies to claw's requests."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self._numbers = itertools.count(1)
        self._waiting = Recent[str, Callable[[wire.ControlResponse | None], None]](MAX_UNANSWERED)
        self._is_closed = False

    def tell(self, subtype: str, **fields: object) -> None:
        """Make a request whose reply does not matter. Claude Code deals with its input in order."""
        self._send(wire.control(subtype, subtype, fields))

    def start(
        self, subtype: str, shape: type[T], on_reply: Callable[[T | None], None], **fields: object
    ) -> None:
        """Make a request. `on_reply` gets None if it is refused, or if the process ends first."""
        if self._is_closed:
            on_reply(None)
            return
        name = f"{subtype}-{next(self._numbers)}"
        self._waiting[name] = lambda response: on_reply(content_of(response, shape))
        self._send(wire.control(name, subtype, fields))

    async def call(self, subtype: str, shape: type[T], **fields: object) -> T | None:
        """Make a request and wait for its reply. None if there is no usable one."""
        reply = Future[T | None]()
        self.start(subtype, shape, reply.set, **fields)
        return await in_time(reply)

    def receive(self, response: wire.ControlResponse) -> None:
        if on_response := self._waiting.pop(response.request_id, None):
            on_response(response)

    def close(self) -> None:
        self._is_closed = True
        while self._waiting:
            self._waiting.popitem()[1](None)


async def in_time(reply: Future[T | None]) -> T | None:
    with trio.move_on_after(REPLY_WAIT):
        return await reply.get()
    return None


def content_of(response: wire.ControlResponse | None, shape: type[T]) -> T | None:
    if response is None or response.subtype != "success":
        return None
    try:
        return decode(msgspec.json.encode(response.response or {}), shape)
    except UNREADABLE:
        return None
