"""Adding or renewing a bot in Settings with a QR code.

The scan is a task of claw's, and saves the bot by itself: a phone suspends the page while its user is in the
chat app. The page only follows it, and passes on the digits that a service may ask for.
"""

import secrets
from collections.abc import Mapping
from typing import Literal

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from claw.config import accounts, values
from claw.config.channels import Channel
from claw.config.dotted import Document
from claw.config.file import folded
from claw.core.errors import ClawError
from claw.core.log import log
from claw.links.actor import FAILED
from claw.links.bots import (
    VerifiedBot,
    digits_in,
    in_its_account,
    named_users,
    pairing_link,
    prepare_store,
    scanned_bot,
    to_scan,
    with_bot,
)
from claw.links.description import ScanFailed, Scanned
from claw.links.kinds import CHANNEL_KINDS, bot_of, channel_kind
from claw.texts.scanning import EXPIRED
from claw.web.context import DetailedError, json_response, read_json
from claw.web.setup import bots, texts
from claw.web.setup.accounts import keeping_page_on, served_accounts
from claw.web.setup.people import qr_rows
from claw.web.setup.request import MAX_BODY, PERSON_WAIT, SetupRequest

LIFETIME = 1200.0  # seconds, for all of a scan's codes and questions

Step = Literal["starting", "code", "scanned", "digits", "wrongDigits", "checking"]


class _Start(Struct, forbid_unknown_fields=True):
    """The body that starts a scan: for a saved `account`, or else for a new one of a `kind`."""

    account: str = ""
    kind: str = ""
    name: str = ""
    server: str = ""


class _Follow(Struct, forbid_unknown_fields=True):
    """The body that waits for a `version` later than the one `seen`, or gives the digits."""

    seen: int = -1
    digits: str | None = None


class PageScan:
    """One scan, as a `ScanScreen` whose state the page fetches."""

    def __init__(self, wanted: Channel, bot: VerifiedBot | None = None) -> None:
        self.id = secrets.token_urlsafe(12)
        self.wanted = wanted
        self.bot = bot  # what the scan has given, until it is saved
        self.outcome: Mapping[str, object] | DetailedError | None = None
        self.scope = trio.CancelScope()  # only around the wait for the person: a bot that exists is kept
        self.step: Step = "starting"
        self.link = ""
        self.version = 0
        self._digits = ""
        self._changed = trio.Event()

    def show_code(self, url: str) -> None:
        self.link = url
        self._go_to("code")

    def note_scanned(self) -> None:
        self._go_to("scanned")

    async def ask_for_digits(self, *, were_wrong: bool) -> str:
        self._go_to("wrongDigits" if were_wrong else "digits")
        await self.wait_past(self.version)
        return self._digits

    def give_digits(self, digits: str) -> None:
        """A request that the page has repeated changes nothing."""
        if self.step in ("digits", "wrongDigits"):
            self._digits = digits
            self._go_to("checking")

    async def wait_past(self, version: int) -> None:
        while self.version <= version and self.outcome is None:
            await self._changed.wait()

    async def run(self, asked: SetupRequest) -> None:
        """It always ends with an `outcome`."""
        try:
            if self.bot is None:
                scanned = await self._scan(asked)
                self._go_to("checking")
                bot = await scanned_bot(scanned)
                self.bot = replace(bot, name=bots.without_secrets(bot.name, bot.channel))
            self.outcome, self.bot = await _save(asked, self.bot, self.wanted), None
        except DetailedError as refusal:
            self.outcome = refusal
        except ClawError as error:
            self.outcome = asked.refusal(409, texts.NOT_SAVED, more=str(error))
        except Exception:  # it must not take the web chat down
            log.exception("scan failed", kind=self.wanted.kind)
            self.outcome = DetailedError(500, FAILED)
        self._go_to(self.step)

    async def _scan(self, asked: SetupRequest) -> Scanned:
        kind = channel_kind(self.wanted.kind)
        assert kind.scan
        try:
            with self.scope, trio.fail_after(LIFETIME):
                return await kind.scan(self.wanted, self)
        except trio.TooSlowError:
            raise asked.refusal(410, EXPIRED) from None
        except ScanFailed as error:
            raise DetailedError(410, bots.without_secrets(asked.pick(*error.why), self.wanted)) from None
        except ClawError as error:
            more = bots.without_secrets(str(error), self.wanted)
            service = asked.pick(kind.title, kind.title_zh)
            raise asked.refusal(400, texts.CANNOT_CHECK, field="server", more=more, service=service) from None
        raise asked.refusal(404, texts.NO_SCAN_OPEN)

    def _go_to(self, step: Step) -> None:
        self.step = step
        self.version += 1
        self._changed.set()
        self._changed = trio.Event()


async def start_scan(request: Request) -> Response:
    """There is one scan at a time. Asking for the same again takes it up, or repeats a save that failed."""
    asked, body = SetupRequest(request), await read_json(request, _Start, MAX_BODY)
    state, wanted = asked.context.setup, _wanted(asked, body, await asked.read_file())
    assert state.tasks
    same = state.scan if state.scan and state.scan.wanted == wanted else None
    if same and same.outcome is None:
        return await _progress(same, seen=0)
    if state.scan:
        state.scan.scope.cancel()
    scan = state.scan = PageScan(wanted, same.bot if same else None)
    state.tasks.start_soon(scan.run, asked)
    return await _progress(scan, seen=0)


async def follow_scan(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _Follow, MAX_BODY)
    if (scan := asked.context.setup.scan) is None or scan.id != request.path_params["scan"]:
        raise asked.refusal(404, texts.NO_SCAN_OPEN)
    if body.digits is not None:
        if not (digits := digits_in(body.digits)):
            raise asked.refusal(400, texts.NEEDS_DIGITS, field="digits")
        scan.give_digits(digits)
    return await _progress(scan, body.seen)


async def cancel_scan(request: Request) -> Response:
    state = SetupRequest(request).context.setup
    if state.scan and state.scan.id == request.path_params["scan"]:
        state.scan.scope.cancel()
        state.scan = None
    return json_response({})


def _wanted(asked: SetupRequest, body: _Start, document: Document) -> Channel:
    """All that could refuse the save comes first, so that no bot is made in vain."""
    kinds = [each for each in CHANNEL_KINDS if each.scan]
    if account := folded(body.account):
        if (saved := bots.saved_channel(document, account)) is None:
            raise asked.refusal(404, texts.CANNOT_SCAN_AGAIN)
        return to_scan(bots.kind_named(asked, saved.kind, kinds), saved.name, saved.api_url, saved)
    kind = bots.kind_named(asked, body.kind, kinds)
    url = asked.parsed("server", values.api_url, body.server) if values.is_set(body.server) else ""
    wanted = to_scan(kind, bots.name_for(asked, kind, body.name, document), url, None)
    bots.refuse_unless_room(asked, wanted.account, document)
    if wanted.account in served_accounts(asked):
        raise asked.refusal(409, texts.STILL_SERVED, field="name")
    return wanted


async def _progress(scan: PageScan, seen: int) -> Response:
    """The saved account, a refusal, or else how the scan stands."""
    with trio.move_on_after(PERSON_WAIT):
        await scan.wait_past(seen)
    if isinstance(refusal := scan.outcome, DetailedError):
        raise DetailedError(refusal.status_code, refusal.detail, **refusal.fields)
    if scan.outcome is not None:
        return json_response(scan.outcome)
    shown = {"id": scan.id, "version": scan.version, "step": scan.step, "link": scan.link}
    qr = await trio.to_thread.run_sync(qr_rows, scan.link) if scan.step == "code" else None
    return json_response({"scan": shown | {"qr": qr}}, 202)


async def _save(asked: SetupRequest, bot: VerifiedBot, wanted: Channel) -> dict[str, object]:
    store, before = asked.context.store, await asked.read_file()
    bot = in_its_account(bot, bots.usable_channels(before), bots.taken_names(asked, before))
    channel, account = bot.channel, bot.channel.account
    is_new = not accounts.has_channel(before, account)

    def edit(document: Document) -> Document:
        if is_new:
            bots.refuse_unless_room(asked, account, document)
        elif not (saved := bots.saved_channel(document, account)) or bot_of(saved) != bot_of(channel):
            raise asked.refusal(409, texts.ACCOUNT_CHANGED)
        return keeping_page_on(asked, with_bot(document, bot))

    prepare_store(store, bot, is_new=is_new, is_served=account in served_accounts(asked))
    await asked.save(edit)
    users, notes = named_users(store, channel), []
    if account != wanted.account and accounts.has_channel(before, wanted.account):
        notes.append(texts.ANOTHER_BOT_SCANNED.filled(account=account, wanted=wanted.account))
    if bot.scanner and bot.scanner not in users:
        notes.append(texts.SCANNER_NOT_LET_IN.filled(user=bot.scanner))
    return bots.saved_bot(asked, replace(bot, warnings=(*notes, *bot.warnings))) | {
        "isNew": is_new,
        "needsPairing": not users,
        "scanner": bot.scanner if bot.scanner in users else None,
        "chatLink": None if channel_kind(channel.kind).link_pairs else pairing_link(store, channel, ""),
    }
