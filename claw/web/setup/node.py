"""Registering this machine with ClawMessenger from Settings, and renewing its token.

On the paired service a person approves the machine in a browser. The page asks again and again whether that
has happened, so no task outlives a request. The service's code is imported only when someone registers.
"""

from functools import partial
from typing import TYPE_CHECKING

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from claw.config import dotted, values
from claw.config.dotted import Document
from claw.config.keys import IDENTITY_KEYS
from claw.config.node import load_for_setup, with_node
from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
from claw.core.errors import ClawError
from claw.links.kinds import CHANNEL_KINDS
from claw.web.context import json_response, read_json
from claw.web.setup import texts
from claw.web.setup.accounts import (
    NODE_SERVER,
    NODE_TITLE,
    has_node,
    keeping_page_on,
    saved_account,
    served_accounts,
)
from claw.web.setup.bots import VERIFY_TIMEOUT
from claw.web.setup.people import qr_rows
from claw.web.setup.request import MAX_BODY, PERSON_WAIT, SetupRequest

if TYPE_CHECKING:
    from claw.links.clawmessenger.setup import BindingRequest


class _Registration(Struct, forbid_unknown_fields=True):
    """The body that registers or renews. Without a server, it is the saved or the default one."""

    server: str = ""


async def register_node(request: Request) -> Response:
    from claw.links.clawmessenger import setup

    asked, body = SetupRequest(request), await read_json(request, _Registration, MAX_BODY)
    state, saved = asked.context.setup, await _account_to_register(asked, body.server)
    waiting = state.approval
    # The server allows few requests, so a page that was closed takes up the one that is open.
    if waiting and waiting.account.server_url == saved.server_url and trio.current_time() < waiting.deadline:
        return await _approval_response(waiting)
    try:
        with trio.fail_after(VERIFY_TIMEOUT):
            begun = await setup.begin_registration(saved, await setup.identify_server(saved))
    except (ClawError, trio.TooSlowError) as error:
        raise asked.refusal(
            400, texts.CANNOT_CHECK, field="server", more=str(error), service=NODE_TITLE
        ) from None
    if isinstance(begun, ClawMessengerAccount):
        return await _save_node(asked, begun, was_approved=False)
    state.approval = begun
    return await _approval_response(begun)


async def await_approval(request: Request) -> Response:
    """Answers `{"waiting": true}` after a while, if nobody has approved yet."""
    from claw.links.clawmessenger import setup

    asked = SetupRequest(request)
    state, approved = asked.context.setup, None
    if waiting := state.approval:
        try:
            with trio.move_on_after(PERSON_WAIT):
                approved = await setup.wait_for_approval(waiting)
        except ClawError as error:
            if state.approval is waiting:
                state.approval = None
            raise asked.refusal(410, texts.NOT_APPROVED, more=str(error)) from None
    if waiting is None or state.approval is not waiting:
        raise asked.refusal(404, texts.NO_APPROVAL_OPEN)
    if approved is None:
        return json_response({"waiting": True})
    response = await _save_node(asked, approved, was_approved=True)
    state.approval = None  # only now, so that a save that was refused wastes no approval
    return response


async def cancel_approval(request: Request) -> Response:
    SetupRequest(request).context.setup.approval = None
    return json_response({})


async def accept_owner(request: Request) -> Response:
    """Let in the owner whom the server has named in place of the saved one."""
    asked = SetupRequest(request)
    state = asked.context.setup
    if not (owner := state.offered_owner):
        raise asked.refusal(404, texts.NO_APPROVAL_OPEN)
    asked.confirm([asked.say(texts.NEW_OWNER, user=owner)])
    await asked.save(lambda document: dotted.with_value(document, dotted.top_level("ownerId"), owner))
    state.offered_owner = ""
    return json_response({})


async def _account_to_register(asked: SetupRequest, typed_server: str) -> ClawMessengerAccount:
    """All that could refuse the registration comes first, since it may replace the node's token."""
    context, document = asked.context, await asked.read_file()
    for key in IDENTITY_KEYS:
        if key.name != "appKey":  # the server's answer does not replace that one
            asked.refuse_if_overridden(dotted.Setting((), key))
    node = context.settings.clawmessenger
    server = (
        asked.parsed("server", values.server_url, typed_server) if typed_server.strip() else node.server_url
    )
    if server != node.server_url:
        asked.refuse_if_overridden(NODE_SERVER, "server")
        if has_node(asked, document):
            raise asked.refusal(409, texts.ONE_NODE, field="server")
    if not has_node(asked, document):
        if CLAWMESSENGER in served_accounts(asked):
            raise asked.refusal(409, texts.STILL_SERVED)
        context.store.accounts.settle_one(CLAWMESSENGER, None)
        users = {*node.allow_from, *(each.user for each in context.store.access.pairings(CLAWMESSENGER))}
        asked.confirm([asked.say(texts.KEEPS_USERS, count=len(users))] if users else [])
    load = partial(load_for_setup, context.settings.paths, asked.config.environ, CHANNEL_KINDS, server)
    try:
        return (await trio.to_thread.run_sync(load)).clawmessenger
    except ClawError as error:
        raise asked.refusal(409, texts.NOT_SAVED, more=str(error)) from None


async def _approval_response(waiting: "BindingRequest") -> Response:
    qr = await trio.to_thread.run_sync(qr_rows, waiting.link)
    return json_response({"approval": {"link": waiting.link, "code": waiting.code, "qr": qr}}, 202)


async def _save_node(asked: SetupRequest, account: ClawMessengerAccount, *, was_approved: bool) -> Response:
    """The first owner has just approved. Any other stays out until `accept_owner`."""
    saved = asked.context.settings.clawmessenger
    pinned = saved.owner if saved.server_url == account.server_url else ""
    owner = account.owner if was_approved and not pinned else pinned

    def edit(document: Document) -> Document:
        if has_node(asked, document) != bool(saved.token):
            raise asked.refusal(409, texts.ACCOUNT_CHANGED)
        return keeping_page_on(asked, with_node(document, replace(account, owner=owner)))

    if not saved.token:  # any users from before have been confirmed
        asked.config.forget_node()
    await asked.save(edit)
    offered = asked.context.setup.offered_owner = "" if account.owner == owner else account.owner
    return json_response(
        saved_account(asked, CLAWMESSENGER, account.node_name) | {"hasNewOwner": bool(offered)}
    )
