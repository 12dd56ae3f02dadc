"""What one ACP process offers: its commands, its models and their defaults, and its sessions' titles.

ACP tells most of this only about a session. So claw notes what each one says, and opens one just to look at
it if it has to. An agent that would keep such an empty session gets one for each folder at most.
"""

from collections.abc import AsyncIterator, Mapping, MutableMapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from claw.agents.acp import wire
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.settings import DEFAULT_EFFORT, Setting, effort_setting, model_offers, model_setting
from claw.agents.labels import own_words
from claw.agents.launch import option_in
from claw.agents.rpc import Rpc, RpcError
from claw.config.profiles import Profile
from claw.core.features import ModelOffer
from claw.core.recent import Recent

MAX_LISTS = 32  # of commands, one for each session; a session whose list is gone is opened again
MAX_PAGES = 10  # of the agent's history, in which titles are looked for
# Seconds for a session's list of commands, which follows its opening. Not every agent sends one.
LIST_WAIT, SURE_LIST_WAIT = 3.0, 20.0

_UNTITLED = "New session - "  # with the time, until OpenCode has named a session


class Offers:
    """One process's offers. `known_defaults` has each folder's default model, as any last found it."""

    def __init__(self, rpc: Rpc, profile: Profile, known_defaults: MutableMapping[Path, str]) -> None:
        self.unlisted_model = ""  # the default by the agent's arguments or environment
        self._rpc = rpc
        self._profile = profile
        self._known_defaults = known_defaults
        self._capabilities = wire.Capabilities()
        self._quirks = Quirks()
        self._can_try_session = False  # whether an empty session leaves no trace
        self._new = Recent[Path, wire.SessionReply]()  # how a new session begins in each folder
        self._commands = Recent[str, list[wire.Command]](MAX_LISTS)
        self._commands_of_trial = Recent[Path, list[wire.Command]](MAX_LISTS)
        self._listed = trio.Event()  # replaced once it is set

    def introduce(self, capabilities: wire.Capabilities, quirks: Quirks, environ: Mapping[str, str]) -> None:
        self._capabilities, self._quirks = capabilities, quirks
        self._can_try_session = quirks.drops_empty_sessions or "delete" in capabilities.session_capabilities
        if quirks.model_variable:
            named = option_in(self._profile.args, "--model")
            self.unlisted_model = named or environ.get(quirks.model_variable, "")

    def known_commands(self, session: str) -> list[wire.Command] | None:
        return self._commands.get(session)

    def forget_commands(self, session: str) -> None:
        self._commands.pop(session, None)

    def note_commands(self, session: str, commands: list[wire.Command]) -> None:
        self._commands[session] = commands
        self._listed.set()
        self._listed = trio.Event()

    async def commands_of(self, session: str) -> list[wire.Command]:
        with trio.move_on_after(SURE_LIST_WAIT if self._quirks.lists_commands else LIST_WAIT):
            while session not in self._commands:
                await self._listed.wait()
        return self._commands.get(session, [])

    async def list_commands(self, folder: Path, open_there: Sequence[str]) -> list[wire.Command]:
        """A new session finds a file that was just added. `open_there` ends with the latest session."""
        if not self._can_try_session:
            if known := [self._commands[name] for name in open_there if name in self._commands]:
                return known[-1]
            if folder in self._commands_of_trial:
                return self._commands_of_trial[folder]
        async with self._trial(folder) as trial:
            listed = self._commands_of_trial[folder] = await self.commands_of(trial.session_id)
        return listed

    async def list_models(
        self, folder: Path, chosen: str | None, with_chosen: wire.SessionReply | None
    ) -> list[ModelOffer]:
        """With the efforts of the chosen model, or else of the default. Raises `RpcError`."""
        if (new := self._new.get(folder)) and not (chosen and self._can_try_session):
            return model_offers(with_chosen or new, self._default_in(new))
        async with self._trial(folder) as trial:
            setting, shown = model_setting(trial), trial
            if chosen and setting.is_config_option and setting.offers(wanted := setting.value_called(chosen)):
                shown = await self._rpc.call(*setting.request(trial.session_id, wanted), wire.SessionReply)
            return model_offers(shown if shown.config_options else trial, self._default_in(trial))

    async def titles(self, folder: Path, threads: Sequence[str]) -> dict[str, str]:
        """Raises `RpcError`."""
        found: dict[str, str | None] = {}
        params = {"cwd": str(folder)}
        for _ in range(MAX_PAGES if "list" in self._capabilities.session_capabilities else 0):
            page = await self._rpc.call("session/list", params, wire.SessionList)
            found |= {each.session_id: each.title for each in page.sessions if each.session_id in threads}
            if not page.next_cursor or found.keys() >= set(threads):
                break
            params["cursor"] = page.next_cursor
        titles = {name: own_words(title or "") for name, title in found.items()}
        return {name: title for name, title in titles.items() if title and not title.startswith(_UNTITLED)}

    async def default_model(self, folder: Path, setting: Setting) -> str:
        """The model of a new session, which a thread goes back to when the chat no longer chooses one."""
        if folder in self._new or self._can_try_session:
            return self._default_in(await self.new_session_in(folder))
        known = self._known_defaults.get(folder, "")
        return known if setting.offers(known) else ""

    def default_effort(self, setting: Setting, folder: Path) -> str:
        if self._quirks.first_effort_is_default:
            return setting.choices[0].value
        of_new = effort_setting(self._new.get(folder) or wire.SessionReply())
        return next(
            filter(setting.offers, (of_new.current if of_new else "", DEFAULT_EFFORT)), setting.current
        )

    def note_new(self, folder: Path, opened: wire.SessionReply) -> wire.SessionReply:
        self._new[folder] = opened
        self._known_defaults[folder] = self._default_in(opened)
        return opened

    def _default_in(self, new: wire.SessionReply) -> str:
        return model_setting(new).current or self.unlisted_model

    @asynccontextmanager
    async def _trial(self, folder: Path) -> AsyncIterator[wire.SessionReply]:
        """A new session that is only looked at, and is then deleted or closed if the agent can do that."""
        trial = self.note_new(
            folder, await self._rpc.call("session/new", wire.place(folder, []), wire.SessionReply)
        )
        try:
            yield trial
        finally:
            offered = self._capabilities.session_capabilities
            if ending := next((each for each in ("delete", "close") if each in offered), None):
                self._rpc.request(f"session/{ending}", {"sessionId": trial.session_id})

    async def new_session_in(self, folder: Path) -> wire.SessionReply:
        """How a new session begins there. It is empty if the agent refuses, since one try is enough."""
        if folder not in self._new:
            try:
                async with self._trial(folder):
                    pass
            except RpcError:
                self._new[folder] = wire.SessionReply()
        return self._new[folder]
