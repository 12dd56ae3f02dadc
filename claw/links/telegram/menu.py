"""The bot's command menu, which the apps show beside the text field."""

import hashlib
import math
from contextlib import suppress

import msgspec
import trio

from claw.core.link import Port
from claw.core.log import log
from claw.core.supervision import Backoff
from claw.links.telegram.api import Api, ApiError
from claw.net.errors import NetError
from claw.store.database import StoreError
from claw.texts import Language
from claw.texts.help import COMMAND_HELP

FIRST_RETRY, LONGEST_RETRY = 30.0, 3600.0  # seconds; nothing waits for the menu
# The menu without a language is for everyone whose app is in neither.
_LANGUAGE_CODES: dict[Language, str] = {"en": "", "zh": "zh"}


class Menu:
    """Registers the menu. It outlives connections, so that a reconnect repeats no call and cuts no wait."""

    def __init__(self, account: str, api: Api) -> None:
        self._account = account
        self._api = api
        self._tried: set[Language] = set()  # a refused one is tried again when claw next starts
        self._backoff = Backoff(FIRST_RETRY, LONGEST_RETRY)
        self._not_before = -math.inf

    async def register(self, port: Port, bot: int) -> None:
        """Return once Telegram has both menus, or has refused them. No failure of theirs is raised."""
        for language, code in _LANGUAGE_CODES.items():
            if language not in self._tried:
                with suppress(StoreError):
                    await self._register_if_changed(port, f"menu:{bot}:{language}", _fields(language, code))
                    self._tried.add(language)

    async def _register_if_changed(self, port: Port, note: str, fields: dict[str, object]) -> None:
        digest = hashlib.blake2s(msgspec.json.encode(fields), digest_size=8).hexdigest()
        while port.recall(note) != digest:
            await trio.sleep_until(self._not_before)
            try:
                await self._api.call("setMyCommands", fields, object)
            except ApiError as error:
                if error.is_unknown_method or not error.is_temporary:
                    log.warning("command menu refused", account=self._account, code=error.code)
                    return
                self._put_off(error.retry_after or 0)
            except NetError:
                self._put_off(0)
            else:
                port.remember(note, digest)
                return

    def _put_off(self, seconds: float) -> None:
        self._not_before = trio.current_time() + max(seconds, self._backoff.next_delay())


def _fields(language: Language, code: str) -> dict[str, object]:
    commands = [
        {"command": command.name, "description": command.about.text(language)}
        for command in COMMAND_HELP.values()
        if command.name != "pair"  # a tap sends a command at once, and would use up a guess at the code
    ]
    return {"commands": commands, "language_code": code}
