"""Checks of the chat accounts: who may use them, and whether their servers accept them.

None refreshes a token, or opens a chat connection beside a running claw, which could disconnect it.
ClawMessenger's code is imported inside the checks, so that it is loaded only when that account is set up.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import trio

from claw.chat.access import EVERYONE
from claw.cli.consequences import open_to_everyone
from claw.cli.doctor.findings import Finding, Installation, Skipped, failure, ok, warning
from claw.config.channels import Channel
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
from claw.core.errors import ClawError
from claw.links.actor import CONNECTING
from claw.links.kinds import channel_kind, setup_warnings, verify
from claw.service.status import is_running, read_status
from claw.store.database import parse_chat


async def check_access(installation: Installation) -> list[Finding]:
    settings = installation.settings
    node = [_node_access(settings.clawmessenger)] if settings.lists_clawmessenger else []
    return node + [_channel_access(channel) for channel in settings.channels]


def _channel_access(channel: Channel) -> Finding:
    if EVERYONE in channel.allow_from:
        return warning(open_to_everyone(channel.account))
    return ok(
        f"{channel.account}: open only to its allowFrom ({len(channel.allow_from)}) and to paired users."
    )


def _node_access(account: ClawMessengerAccount) -> Finding:
    if EVERYONE in (listed := account.allow_from):
        return warning(open_to_everyone(CLAWMESSENGER))
    owner = f"the owner ({account.owner}), " if account.owner else ""
    others = f"the users in allowFrom ({len(listed)}) and those let in by `claw pair`"
    return ok(f"Open only to {owner}{others}.")


async def check_channels(installation: Installation) -> list[Finding]:
    channels = () if installation.problems else installation.settings.channels
    found: dict[Channel, list[Finding]] = {channel: [] for channel in channels}

    async def check(channel: Channel) -> None:
        paths = installation.paths
        if channel_kind(channel.kind).verify_evicts and (channel.disabled or is_running(paths)):
            found[channel].append(_as_claw_reports(channel, paths))
            return
        try:
            name = await verify(channel)
            found[channel].append(ok(f"{channel.account}: the server knows the bot as {name}."))
            for trouble in await setup_warnings(channel):
                found[channel].append(warning(f"{channel.account}: {trouble.english}"))
            found[channel] += await _check_listening(channel, paths.store)
        except ClawError as error:
            found[channel].append(failure(f"{channel.account}: {error}"))

    async with trio.open_nursery() as nursery:
        for channel in channels:
            nursery.start_soon(check, channel)
    return [finding for findings in found.values() for finding in findings]


def _as_claw_reports(channel: Channel, paths: Paths) -> Finding:
    """For a bot that can have one connection. A disabled one may be in use on another machine."""
    link = read_status(paths)["links"].get(channel.account)
    if link is None or link["trouble"] == CONNECTING:
        why = "it is disabled" if channel.disabled else "the running claw has not connected it yet"
        return Finding("skip", f"{channel.account}: {why}, and a check would take its only connection.")
    if link["trouble"]:
        return failure(f"{channel.account}: {link['trouble']}")
    return ok(f"{channel.account}: the running claw is connected.")


async def _check_listening(channel: Channel, store: Path) -> list[Finding]:
    """The service lets the bot see every message in the groups where `/listen` is on."""
    check = channel_kind(channel.kind).check_listening
    if check is None or not (groups := _listening_groups(store, channel.account)):
        return []
    troubles = await check(channel, groups)
    return [warning(f"{channel.account}: {''.join(filter(str.isprintable, each))}") for each in troubles]


def _listening_groups(store: Path, account: str) -> list[str]:
    """The groups' ids. Opening a `Store` would create or migrate the file, and the doctor changes nothing."""
    store = store.resolve()
    # Even a read-only connection makes side files. With no WAL nobody has the store open, so none are needed.
    mode = "mode=ro" if Path(f"{store}-wal").exists() else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?{mode}", uri=True)) as connection:
            rows = connection.execute("SELECT chat FROM chats WHERE listens").fetchall()
    except sqlite3.DatabaseError:  # missing, older than `/listen`, or broken, which another check reports
        return []
    chats = [parse_chat(chat) for (chat,) in rows]
    return sorted({chat.peer for chat in chats if chat.account == account and chat.kind != "private"})


async def check_server(installation: Installation) -> list[Finding]:
    """ClawMessenger's server answers, and is the service that the node was set up for."""
    account = installation.settings.clawmessenger
    if not installation.settings.lists_clawmessenger:
        return []
    if not account.token:
        raise Skipped("No account uses it yet.")
    from claw.links.clawmessenger.setup import identify_server

    server = await identify_server(account)
    answers = f"{account.server_url} answers as the {'paired' if server.is_paired else 'classic'} service"
    if server.is_paired != bool(account.credential):
        return [failure(f"{answers}, but this node was set up for the other kind. Run `claw setup`.")]
    findings = [ok(f"{answers}.")]
    if account.app_key not in ("", server.app_key):
        findings.append(
            warning("The AppKey is not the server's. If that is a mistake, remove appKey and DM_APP_KEY.")
        )
    return findings


async def check_token(installation: Installation) -> list[Finding]:
    """RongCloud, which carries ClawMessenger's messages, accepts the node's token."""
    account = installation.settings.clawmessenger
    if not installation.settings.lists_clawmessenger:
        return []
    if not account.token:
        raise Skipped(
            "No account is set up, so claw serves the web chat. `claw setup` or `claw channel add` adds one."
        )
    from claw.links.clawmessenger.setup import token_holder

    holder = await token_holder(account)
    findings = [ok("RongCloud accepts the token.")]
    if not (account.node_id or account.credential):
        findings.append(
            warning(
                "Without the node id, an expired token cannot be refreshed. Set accountId or CLAW_ACCOUNT_ID."
            )
        )
    elif account.node_id and holder not in ("", account.node_id):
        findings.append(
            warning(
                "The token belongs to another node, not the one in accountId. "
                "Check CLAW_TOKEN and CLAW_ACCOUNT_ID, or run `claw setup`."
            )
        )
    return findings


async def check_binding(installation: Installation) -> list[Finding]:
    """ClawMessenger's paired service accepts the node, and names the owner that is saved here."""
    if installation.problems or not (account := installation.settings.clawmessenger).credential:
        return []
    from claw.links.clawmessenger.setup import fetch_switches

    state = await fetch_switches(account)
    switches = {
        "private chats": state.allow_private,
        "groups": state.allow_group,
        "chatrooms": state.allow_chatroom,
        "discussions": state.allow_discussion,
    }
    opened = ", ".join(name for name, is_on in switches.items() if is_on) or "nothing"
    findings = [ok(f"The server accepts the node. For other users, the app has switched on: {opened}.")]
    if state.owner != account.owner:
        findings.append(
            warning(
                f"The server names {state.owner or 'nobody'} as the owner, but {account.owner or 'nobody'} "
                "is pinned here. If that change is yours, run `claw setup` to confirm it."
            )
        )
    if state.stopped:
        findings.append(warning("The agent is stopped in the app. Start it there."))
    return findings
