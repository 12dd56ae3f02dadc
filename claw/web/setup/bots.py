"""Adding a bot in Settings, and changing its credentials. Its service must accept them first."""

from collections.abc import Sequence

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from claw.config import accounts, values
from claw.config.channels import Channel
from claw.config.dotted import Document
from claw.config.file import folded, normalized_key
from claw.config.keys import CHANNELS
from claw.config.reader import Section
from claw.core.errors import ClawError
from claw.links.bots import VerifiedBot, free_name, prepare_store, verified, with_bot
from claw.links.description import BadCredentials, BotUnfit, ChannelKind
from claw.links.kinds import CHANNEL_KINDS, bot_of, channel_kind
from claw.web.context import DetailedError, json_response, read_json
from claw.web.setup import texts
from claw.web.setup.accounts import channel_in_force, keeping_page_on, saved_account, served_accounts
from claw.web.setup.request import MAX_BODY, SetupRequest

VERIFY_TIMEOUT = 15.0  # seconds; the page gives up on a request after 20


class _Credentials(Struct, forbid_unknown_fields=True):
    """The body that changes a bot. What is empty or missing stays as it is saved."""

    credentials: dict[str, str] = {}
    server: str = ""


class _NewBot(_Credentials, kw_only=True):
    """The body that adds a bot. Without a name, it gets a free one."""

    kind: str
    name: str = ""


async def add_bot(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _NewBot, MAX_BODY)
    kind = kind_named(asked, body.kind, CHANNEL_KINDS)
    document = await asked.read_file()
    channel = _typed_channel(asked, kind, name_for(asked, kind, body.name, document), body, None)

    def check(document: Document) -> None:
        _refuse_same_bot(asked, channel, usable_channels(document))
        refuse_unless_room(asked, channel.account, document)

    def edit(document: Document) -> Document:
        check(document)
        return keeping_page_on(asked, with_bot(document, bot))

    check(document)
    bot = await _verified(asked, channel)
    check(await asked.read_file())  # the next step erases, so the name must still be free
    if channel.account in served_accounts(asked):
        raise asked.refusal(409, texts.STILL_SERVED, field="name")
    prepare_store(asked.context.store, bot, is_new=True, is_served=False)
    await asked.save(edit)
    return json_response(saved_bot(asked, bot), 201)


async def change_bot(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _Credentials, MAX_BODY)
    account, document = folded(request.path_params["account"]), await asked.read_file()
    if account not in accounts.account_names(document, CHANNEL_KINDS):
        raise asked.refusal(404, texts.NO_SUCH_ACCOUNT)
    kind_name, _, name = account.partition(":")
    kind, saved = channel_kind(kind_name), saved_channel(document, account)
    channel = _typed_channel(asked, kind, name, body, saved)
    known = saved or channel_in_force(asked.context.settings, account)
    if known and bot_of(known) != bot_of(channel):
        raise asked.refusal(409, texts.ANOTHER_BOT, field=kind.credentials[0].key)
    _refuse_same_bot(asked, channel, [each for each in usable_channels(document) if each.account != account])
    bot = await _verified(asked, channel)

    def edit(document: Document) -> Document:
        now = saved_channel(document, account)
        if not accounts.has_channel(document, account) or _login(now) != _login(saved):
            raise asked.refusal(409, texts.ACCOUNT_CHANGED)
        return with_bot(document, bot)

    await asked.save(edit)
    prepare_store(asked.context.store, bot, is_new=False, is_served=account in served_accounts(asked))
    return json_response(saved_bot(asked, bot))


def saved_bot(asked: SetupRequest, bot: VerifiedBot) -> dict[str, object]:
    warnings = [without_secrets(asked.pick(*each), bot.channel) for each in bot.warnings]
    return saved_account(asked, bot.channel.account, bot.name) | {"warnings": warnings}


def kind_named(asked: SetupRequest, typed: str, kinds: Sequence[ChannelKind]) -> ChannelKind:
    if (kind := next((each for each in kinds if each.name == folded(typed)), None)) is None:
        raise asked.refusal(
            400, texts.NO_SUCH_KIND, field="kind", kinds=", ".join(each.name for each in kinds)
        )
    return kind


def name_for(asked: SetupRequest, kind: ChannelKind, typed: str, document: Document) -> str:
    if values.is_set(typed):
        return asked.parsed("name", accounts.account_name, typed)
    return free_name(kind.name, taken_names(asked, document))


def taken_names(asked: SetupRequest, document: Document) -> set[str]:
    return {*accounts.account_names(document, CHANNEL_KINDS), *served_accounts(asked)}


def refuse_unless_room(asked: SetupRequest, account: str, document: Document) -> None:
    names = accounts.account_names(document, CHANNEL_KINDS)
    if normalized_key(account) in map(normalized_key, names):
        raise asked.refusal(409, texts.NAME_TAKEN, field="name", name=account)
    if len(names) >= accounts.MAX_ACCOUNTS:
        raise asked.refusal(409, texts.TOO_MANY_ACCOUNTS, limit=accounts.MAX_ACCOUNTS)


def _typed_channel(
    asked: SetupRequest, kind: ChannelKind, name: str, body: _Credentials, saved: Channel | None
) -> Channel:
    """A saved credential goes only to its own server. Otherwise a change of address would reveal it."""
    asked.refuse_other_fields(body.credentials, [each.key for each in kind.credentials])
    url = saved.api_url if saved else kind.default_url
    if values.is_set(body.server):
        url = asked.parsed("server", values.api_url, body.server)
    credentials = {}
    for each in kind.credentials:
        if values.is_set(typed := body.credentials.get(each.key, "")):
            credentials[each.name] = asked.parsed(each.key, each.parse, typed)
        elif saved and saved.api_url == url:
            credentials[each.name] = saved.credential(each.name)
        else:
            raise asked.refusal(400, texts.RETYPE_FOR_SERVER if saved else texts.NEEDS_VALUE, field=each.key)
    return kind.channel(name, credentials, url).with_settings_of(saved)


def _refuse_same_bot(asked: SetupRequest, channel: Channel, others: Sequence[Channel]) -> None:
    if same := next((each for each in others if bot_of(each) == bot_of(channel)), None):
        field = channel_kind(channel.kind).credentials[0].key
        raise asked.refusal(409, texts.SAME_BOT, field=field, account=same.account)


async def _verified(asked: SetupRequest, channel: Channel) -> VerifiedBot:
    kind, more = channel_kind(channel.kind), ""
    service = asked.pick(kind.title, kind.title_zh)
    try:
        with trio.move_on_after(VERIFY_TIMEOUT):
            bot = await verified(channel, may_be_served=_may_serve_bot(asked, channel))
            return replace(bot, name=without_secrets(bot.name, channel))
    except BadCredentials:
        field = kind.credentials[-1].key
        raise asked.refusal(400, texts.BAD_CREDENTIALS, field=field, service=service) from None
    except BotUnfit as error:
        raise DetailedError(400, without_secrets(asked.pick(*error.why), channel)) from None
    except ClawError as error:
        more = without_secrets(str(error), channel)
    raise asked.refusal(400, texts.CANNOT_CHECK, field="server", more=more, service=service)


def _may_serve_bot(asked: SetupRequest, channel: Channel) -> bool:
    served = served_accounts(asked)
    return any(
        bot_of(each) == bot_of(channel) for each in asked.context.settings.channels if each.account in served
    )


def without_secrets(text: str, channel: Channel) -> str:
    """A server may repeat what it was sent."""
    for each in channel_kind(channel.kind).credentials:
        if each.is_secret and (credential := channel.credential(each.name)):
            text = text.replace(credential.rpartition(":")[2] or credential, "…")  # a bot's id may come first
    return text


def _credentials_of(channel: Channel) -> list[str]:
    return [channel.credential(each.name) for each in channel_kind(channel.kind).credentials]


def _login(channel: Channel | None) -> object:
    """All that the form can change of a channel."""
    return channel and (channel.api_url, _credentials_of(channel))


def usable_channels(document: Document) -> list[Channel]:
    return list(accounts.read_channels(Section(document).child(CHANNELS), CHANNEL_KINDS))


def saved_channel(document: Document, account: str) -> Channel | None:
    """None if it is broken, too."""
    return next((each for each in usable_channels(document) if each.account == account), None)
