"""The chat accounts in Settings: the kinds that can be added, and listing, switching and removing accounts.

No answer holds a credential, not even one such as an app's id.
"""

from collections.abc import Collection, Mapping
from typing import cast

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from claw.config import accounts, dotted
from claw.config.channels import Channel
from claw.config.dotted import Document, Setting
from claw.config.file import folded
from claw.config.node import without_node
from claw.config.settings import (
    CLAWMESSENGER,
    DEFAULT_SERVER_URL,
    DEFAULT_WEB_PORT,
    NEWER_SERVER_URL,
    Settings,
)
from claw.config.values import is_set
from claw.links.actor import CONNECTING
from claw.links.description import BOT_NAME_NOTE, ChannelKind
from claw.links.kinds import CHANNEL_KINDS
from claw.texts import Language
from claw.triggers.standing_tasks import standing_tasks
from claw.web.context import json_response, read_json
from claw.web.setup import texts
from claw.web.setup.consequences import stranded_sentences
from claw.web.setup.request import MAX_BODY, SetupRequest

NODE_TITLE = "ClawMessenger"
NODE_TOKEN = dotted.top_level("token")
NODE_SERVER = dotted.top_level("serverUrl")

_Troubles = Mapping[Language, Mapping[str, str | None]]  # by account, why its link is not connected


class _Switch(Struct, forbid_unknown_fields=True):
    """The body that enables or disables an account."""

    enabled: bool


def list_kinds(asked: SetupRequest) -> list[object]:
    """All that the page needs in order to draw each kind's form."""
    node = {
        "name": CLAWMESSENGER,
        "title": NODE_TITLE,
        "registers": True,  # it has one account, and the server gives the credentials
        "howToCreate": asked.say(texts.REGISTERS_NODE),
        "credentials": [],
        "server": asked.context.settings.clawmessenger.server_url,
        "serverSetBy": NODE_SERVER.variable_in(asked.config.environ),
        "servers": [
            {"title": asked.say(texts.CLASSIC_SERVER), "url": DEFAULT_SERVER_URL},
            {"title": asked.say(texts.NEWER_SERVER), "url": NEWER_SERVER_URL},
        ],
    }
    return [*(_describe_kind(asked, kind) for kind in CHANNEL_KINDS), node]


def _describe_kind(asked: SetupRequest, kind: ChannelKind) -> object:
    title = asked.pick(kind.title, kind.title_zh)
    servers = [(title, kind.default_url), *((brand.title(), url) for brand, url in kind.other_servers)]
    return {
        "name": kind.name,
        "title": title,
        "registers": False,
        "scans": bool(kind.scan),
        "howToCreate": asked.pick(kind.how_to_create, kind.how_to_create_zh),
        "creationLink": kind.creation_link() if kind.creation_link else None,
        "credentials": [
            {
                "key": each.key,
                "label": asked.pick(each.label, each.label_zh),
                "hint": asked.pick(each.hint, each.hint_zh),
                "isSecret": each.is_secret,
            }
            for each in kind.credentials
        ],
        "server": kind.default_url,
        "servers": [{"title": brand, "url": url} for brand, url in servers],
    }


def list_accounts(asked: SetupRequest, document: Document) -> list[object]:
    """Those in force, and those that only the file has, so that a broken one can be mended or removed."""
    names = dict.fromkeys([*names_in_force(asked.context.settings), *_names_in_file(document)])
    troubles = _link_troubles(asked)
    return [_describe_account(asked, name, troubles) for name in names]


def _describe_account(asked: SetupRequest, account: str, troubles: _Troubles) -> object:
    settings = asked.context.settings
    channel, node = channel_in_force(settings, account), settings.clawmessenger
    is_node = account == CLAWMESSENGER
    is_disabled = node.disabled if is_node else bool(channel and channel.disabled)
    trouble = troubles[asked.language].get(account)
    if is_disabled:
        state, trouble = "disabled", None
    elif account not in troubles["en"]:
        held = asked.config.why_on_hold(account)
        state, trouble = "notServed", held and asked.say(held, account=account)
    elif troubles["en"][account] == CONNECTING:
        state, trouble = "connecting", None
    else:
        state = "disconnected" if trouble else "connected"
    return {
        "name": account,
        "kind": account.partition(":")[0],
        "bot": node.node_name if is_node else asked.context.store.notes.get(account, BOT_NAME_NOTE) or "",
        "server": node.server_url if is_node else channel.api_url if channel else "",
        "isInForce": account in names_in_force(settings),
        "state": state,
        "trouble": trouble,
        "setBy": NODE_TOKEN.variable_in(asked.config.environ) if is_node else None,
    }


async def switch_account(request: Request) -> Response:
    asked, body = SetupRequest(request), await read_json(request, _Switch, MAX_BODY)
    account = folded(request.path_params["account"])

    def edit(document: Document) -> Document:
        _refuse_if_missing(asked, document, account)
        disabled = dotted.of_account(
            account, "nodeDisabled" if account == CLAWMESSENGER else "disabled", CHANNEL_KINDS
        )
        if not body.enabled:
            return dotted.with_value(document, disabled, True)
        if dotted.is_in(document, disabled):
            asked.confirm([asked.say(texts.ENABLES_ACCOUNT)])
        return keeping_page_on(asked, dotted.without(document, disabled))

    await asked.save(edit)
    asked.refuse_unless_applied()
    return json_response({})


async def remove_account(request: Request) -> Response:
    asked, account = SetupRequest(request), folded(request.path_params["account"])
    store = asked.context.store
    own_tasks = [task for task in standing_tasks(store) if task.chat.account == account]

    def edit(document: Document) -> Document:
        _refuse_if_missing(asked, document, account)
        if account == CLAWMESSENGER:
            asked.refuse_if_overridden(NODE_TOKEN)
        asked.confirm([asked.say(texts.ERASES_ACCOUNT), *stranded_sentences(own_tasks, asked.language)])
        return (
            without_node(document)
            if account == CLAWMESSENGER
            else accounts.without_channel(document, account)
        )

    await asked.save(edit)
    store.accounts.retire(account)
    if account in names_in_force(asked.context.settings):
        return json_response({"notice": asked.say(texts.FILE_BROKEN)})
    if account in served_accounts(asked):
        return json_response({"notice": asked.say(texts.LAST_TASK_RUNS)})
    store.accounts.settle_one(account, None)
    return json_response({})


def saved_account(asked: SetupRequest, account: str, bot: str) -> dict[str, object]:
    """The answer to a save. The account is not in force if the file has a fault elsewhere."""
    return {"name": account, "bot": bot, "isInForce": account in names_in_force(asked.context.settings)}


def keeping_page_on(asked: SetupRequest, document: Document) -> Document:
    """Beside another account, claw starts with the web chat only if the file names its port.

    A page that is only on after `claw web` stays that way.
    """
    port = dotted.top_level("webPort")
    if _has(document, port) or not asked.context.settings.starts_with_web:
        return document
    return dotted.with_value(document, port, DEFAULT_WEB_PORT)


def served_accounts(asked: SetupRequest) -> Collection[str]:
    """Those that have a link. A removed account is there until its last task has ended."""
    return _link_troubles(asked)["en"].keys()


def _link_troubles(asked: SetupRequest) -> _Troubles:
    return cast(_Troubles, asked.context.health()["linkTroubles"])


def names_in_force(settings: Settings) -> list[str]:
    node = [CLAWMESSENGER] if settings.clawmessenger.token else []
    return [*node, *(each.account for each in settings.channels)]


def channel_in_force(settings: Settings, account: str) -> Channel | None:
    return next((each for each in settings.channels if each.account == account), None)


def has_node(asked: SetupRequest, document: Document) -> bool:
    return _has(document, NODE_TOKEN) or bool(NODE_TOKEN.variable_in(asked.config.environ))


def _names_in_file(document: Document) -> list[str]:
    node = [CLAWMESSENGER] if _has(document, NODE_TOKEN) else []
    return [*node, *accounts.account_names(document, CHANNEL_KINDS)]


def _refuse_if_missing(asked: SetupRequest, document: Document, account: str) -> None:
    if not (has_node(asked, document) if account == CLAWMESSENGER else account in _names_in_file(document)):
        raise asked.refusal(404, texts.NO_SUCH_ACCOUNT)


def _has(document: Document, setting: Setting) -> bool:
    return is_set(dotted.raw_value(document, setting))
