"""Applying the config file to a running app whenever it changes."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, NoReturn

import trio
from msgspec.structs import replace

from claw.app.accounts import Account
from claw.app.tree import App
from claw.chat.access import Policy
from claw.chat.chat import verbatim
from claw.config.changes import (
    Content,
    FileGone,
    UnvouchedChange,
    connections,
    read_changed,
    set_by_people,
    stamp_of,
)
from claw.config.exposure import why_writable
from claw.config.file import FORMAT_VERSION
from claw.config.load import checked_settings
from claw.config.settings import CLAWMESSENGER, WEB, Routing, Settings
from claw.core.errors import ClawError
from claw.core.keys import ChatKey
from claw.core.link import RenewsToken
from claw.core.log import Public, log
from claw.core.outbound import Text
from claw.core.supervision import Wakeup
from claw.links.kinds import CHANNEL_KINDS, bot_of, make_links
from claw.service.logs import set_log_level
from claw.store.database import StoreError
from claw.texts import Phrase, Say, paragraphs

if TYPE_CHECKING:
    from claw.config.editing import Edit, Edited

SETTLE = 0.2  # seconds for which the file must stay as it is, since an editor may save in several steps
RETRY_EVERY = 5.0  # seconds; the cure may lie outside the file, such as a folder that is made
REMIND_AFTER = 60.0  # seconds; whoever is about to run `claw reload` needs no message
PROBLEMS_TOLD = 5
EDIT_TIMEOUT = 10.0  # seconds that `edit` waits for its change to apply, which only a failing store delays


def configured_accounts(settings: Settings) -> dict[str, Account]:
    return {
        each.account: Account(
            each.link,
            Policy(each.allow_from, each.coordinator, each.owner),
            each.download,
            each.node_id,
            each.warning,
        )
        for each in make_links(settings)
    }


class Reloader:
    """The task that keeps the app's settings and accounts as the config file has them.

    It does not apply by itself a file that an agent could have written. That lasts until claw restarts, even
    if the settings change, since a turn or a command that began earlier may still run.
    """

    def __init__(self, app: App, environ: Mapping[str, str]) -> None:
        self._app = app
        self.environ = environ
        self._store = app.services.store
        self._config = app.services.settings.paths.config
        self._why_manual: str | None = None
        self._judged: Settings | None = None  # the latest that `_why_manual` takes into account
        self._stamp: str | None = None  # of the file that was examined last
        self._last_good: Mapping[str, object] | None = None  # the content that is in force
        # The same, but without the changes that an agent could have made and that had no effect.
        self._trusted: Content | None = None
        self._problems: tuple[str, ...] = ()  # of the file
        self._on_hold: dict[str, Phrase] = {}  # the accounts that would inherit users, each with its notice
        # The ClawMessenger server whose ids the allowed users have. None if any may be served.
        self._node_server = _servers(app.services.settings).get(CLAWMESSENGER)
        self._is_waiting = False  # a change waits for `claw reload`
        self._remind_at = inf  # when the owner is to hear of that, in Trio time
        self._requests = self._answered = 0  # of `claw reload`
        self._changed = Wakeup()
        self._vouched: Content | None = None  # what `edit` has saved, until it applies
        self._examined = trio.Event()  # set once the next look at the file is over

    @property
    def problems(self) -> list[str]:
        """For `claw status`."""
        broken = [f"config: The last good settings stay in force. {each}" for each in self._problems]
        return broken + [why.text("en", account=name) for name, why in self._on_hold.items()]

    @property
    def file_problems(self) -> tuple[str, ...]:
        """Why the file is not in force, if it is broken."""
        return self._problems

    @property
    def is_waiting(self) -> bool:
        """Whether the file has a change that waits for `claw reload`."""
        return self._is_waiting

    def why_on_hold(self, account: str) -> Phrase | None:
        """The notice for an account that is in the file, but would inherit another bot's users."""
        return self._on_hold.get(account)

    @property
    def state(self) -> Mapping[str, object]:
        """What the commands that change the file wait for, and then report."""
        return {
            "stamp": self._stamp,
            "reloads": self._answered,
            "manualBecause": self._why_manual,
            "waitsForReload": self._is_waiting,
            "problems": self.problems,
        }

    def look(self) -> None:
        """Call it every second. It costs one `stat`."""
        self._judge_exposure()
        if stamp_of(self._config) != self._stamp:
            self._changed.ring()
        if trio.current_time() >= self._remind_at:
            self._remind_at = inf
            self._tell_owners(Say.CONFIG_WAITS)

    def _judge_exposure(self) -> None:
        """`/project` changes the settings too, when it finds a new repository."""
        if (settings := self._app.services.settings) is not self._judged:
            self._judged, self._why_manual = settings, self._why_manual or why_writable(settings)

    def request(self) -> None:
        """A person vouches for the file, wherever it lies."""
        self._requests += 1
        self._changed.ring()

    def forget_node(self) -> None:
        """A person has vouched for ClawMessenger's users, so the next node may be on any server."""
        self._node_server = None

    async def edit(self, edit: "Edit") -> "Edited":
        """Make a person's change to the file, and wait until it applies. Raises `ClawError`.

        `edit` runs in a thread, more than once. The person vouches for that change alone. So it is refused
        while the file holds another that an agent could have made, and only the content saved here applies.
        Even one with no effect counts: a project that repeats the access it inherits would keep it later.
        """
        from claw.config.editing import Editor  # only the web page edits

        self._judge_exposure()
        in_force, last_good = self._in_force(), self._last_good
        trusted, vouched = self._trusted or {}, self._vouched
        is_exposed, paths = self._why_manual is not None, in_force.paths._replace(moved_profiles=None)

        def guarded(content: Content) -> Content:
            if last_good and not content:  # saving the edit alone would lift every limit
                raise FileGone(self._config)
            if is_exposed and content != vouched and not self._is_unchanged(content, trusted, in_force):
                raise UnvouchedChange(Say.CONFIG_WAITS.english)
            return edit(content)

        edited = await trio.to_thread.run_sync(Editor(paths, self.environ, CHANNEL_KINDS).apply, guarded)
        if edited.has_changed:
            self._vouched = {**edited.after, "version": FORMAT_VERSION}
        self._changed.ring()
        with trio.move_on_after(EDIT_TIMEOUT):
            await self._examined.wait()
        return edited

    def _is_unchanged(self, content: Content, trusted: Content, in_force: Settings) -> bool:
        """Whether only claw has written the file since it was trusted, and it means the same. It blocks."""
        paths = in_force.paths._replace(moved_profiles=None)
        try:
            settings = checked_settings(paths, content, self.environ, CHANNEL_KINDS)
        except ClawError:  # a folder may have gone, which the edit can mend
            return content == trusted
        return set_by_people(content) == set_by_people(trusted) and not _differ(settings, in_force)

    async def serve(self) -> NoReturn:
        while True:
            stamp, requests = stamp_of(self._config), self._requests
            await trio.sleep(SETTLE)
            if stamp_of(self._config) != stamp:
                continue
            examined, self._examined = self._examined, trio.Event()
            await self._examine(is_requested=requests > self._answered)
            self._stamp, self._answered = stamp, requests
            examined.set()
            with trio.move_on_after(RETRY_EVERY if self.problems else inf):
                await self._changed.wait()

    async def _examine(self, *, is_requested: bool) -> None:
        read = partial(
            read_changed, self._app.services.settings, self._last_good, self.environ, CHANNEL_KINDS
        )
        self._judge_exposure()
        may_apply = is_requested or self._why_manual is None
        try:
            content, settings = await trio.to_thread.run_sync(read)
        except ClawError as error:
            if may_apply:
                self._note_problems(tuple(str(error).splitlines()))
            self._note_waiting(not may_apply)
            return
        in_force = self._in_force()
        is_changed, is_vouched = _differ(settings, in_force), content == self._vouched
        self._note_waiting(is_changed and not (may_apply or is_vouched))
        if self._is_waiting:
            return
        if is_vouched or content != self._last_good:  # or an agent could bring the old content back
            self._vouched = None
        self._last_good = content
        if may_apply or is_vouched or self._trusted is None:
            self._trusted = content
        if is_requested:  # whoever runs `claw reload` vouches for the users too
            self._node_server = None
        if is_changed or is_requested:
            await self._apply(in_force, settings)
        self._note_problems(())
        await self._serve_missing(settings)

    def _in_force(self) -> Settings:
        """With what claw itself has saved since: a renewed token, and the routings chosen in the web chat."""
        services, node = self._app.services, self._app.accounts.by_name.get(CLAWMESSENGER)
        routings = {name: each for name, each in services.routings.all().items() if each != Routing()}
        settings = replace(services.settings, routings=routings)
        if node and isinstance(node.link, RenewsToken) and not self.environ.get("CLAW_TOKEN"):
            return replace(settings, clawmessenger=replace(settings.clawmessenger, token=node.link.token))
        return settings

    async def _apply(self, before: Settings, after: Settings) -> None:
        """Whoever loses a right loses it here, before anything is awaited."""
        app, old, new = self._app, connections(before), connections(after)
        wanted = configured_accounts(after)
        old_bots, new_bots = _bots(before) | _servers(before), _bots(after) | _servers(after)
        for name in old.keys() & app.accounts.by_name.keys():
            if name not in new or old_bots.get(name) != new_bots.get(name):
                app.accounts.remove(name)
            elif old[name] != new[name]:
                app.add(name, wanted[name])
            else:
                app.accounts.set_policy(name, wanted[name].policy)
        set_log_level(after.log_level)
        await app.reconfigure(after)
        self._judge_exposure()
        log.info("settings applied")

    async def _serve_missing(self, settings: Settings) -> None:
        """A bot must not inherit the users and unsent replies of another, and a reload erases nothing."""
        app, on_hold = self._app, {}
        for name in [name for name in connections(settings) if name not in app.accounts.by_name]:
            if (why := await self._why_held(name, settings)) is None:
                app.add(name, configured_accounts(settings)[name])
                continue
            on_hold[name] = why
            if name not in self._on_hold:
                log.error("account not served, since its name has another bot's data", account=name)
                self._tell_owners(why, account=f"`{name}`")
        self._on_hold = on_hold
        if CLAWMESSENGER in app.accounts.by_name:
            self._node_server = settings.clawmessenger.server_url

    async def _why_held(self, name: str, settings: Settings) -> Phrase | None:
        """A new node on the same server keeps the old one's users, since they are the same people."""
        if name == CLAWMESSENGER:
            is_same_server = self._node_server in (None, settings.clawmessenger.server_url)
            return None if is_same_server else Say.NODE_ON_HOLD
        is_free = await self._store.retry(partial(self._store.accounts.claim, name, _bots(settings)[name]))
        return None if is_free else Say.ACCOUNT_ON_HOLD

    def _note_waiting(self, is_waiting: bool) -> None:
        if is_waiting and not self._is_waiting:
            log.warning("config file changed where an agent may write, so it waits for `claw reload`")
            self._remind_at = trio.current_time() + REMIND_AFTER
        elif not is_waiting:
            self._remind_at = inf
        self._is_waiting = is_waiting

    def _note_problems(self, problems: tuple[str, ...]) -> None:
        if problems == self._problems:
            return
        self._problems = problems
        if problems:
            log.error("config file not applied", reason=Public(" ".join(problems)))
            self._tell_owners(Say.CONFIG_BROKEN, details=verbatim("\n".join(problems[:PROBLEMS_TOLD])) or "")
        else:
            self._tell_owners(Say.CONFIG_MENDED)

    def _tell_owners(self, phrase: Phrase, details: str = "", **values: object) -> None:
        with suppress(StoreError):  # `claw status` still says it
            for chat in map(self._app.services.chat, self._owners_chats()):
                chat.post(Text(paragraphs(chat.text(phrase, **values), details)))

    def _owners_chats(self) -> list[ChatKey]:
        """In the web chat, that is the one used last."""
        services = self._app.services
        peers = {account: services.roster_of(account).owner for account in services.outboxes}
        if WEB in peers:
            peers[WEB] = next((chat.id for chat in self._store.web_chats.chats()), None)
        return [ChatKey(account, "private", peer) for account, peer in peers.items() if peer]


def _differ(one: Settings, other: Settings) -> bool:
    """Repositories come and go under `projectRoots` with no change to the file."""
    return replace(one, found_projects=()) != replace(other, found_projects=())


def _bots(settings: Settings) -> dict[str, str]:
    return {channel.account: bot_of(channel) for channel in settings.channels}


def _servers(settings: Settings) -> dict[str, str]:
    """ClawMessenger's server, if there is a node. It stands for the bot, since it gives users their ids."""
    node = settings.clawmessenger
    return {CLAWMESSENGER: node.server_url} if node.token else {}
