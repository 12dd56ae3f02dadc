"""Checks of the ClawMessenger account. The link is imported only if it is configured."""

from claw.cli.checks.finding import Finding, Skipped, Subject, failure, ok, warning


async def check_server(subject: Subject) -> list[Finding]:
    account = subject.settings.clawmessenger
    if not subject.settings.lists_clawmessenger:
        return []
    if not account.token:
        raise Skipped("No account uses it yet.")
    from claw.links.clawmessenger.calls import identify

    server = await identify(account)
    answers = f"{account.server_url} answers as the {'paired' if server.is_paired else 'classic'} service"
    if server.is_paired != bool(account.credential):
        return [failure(f"{answers}, but this node was set up for the other kind. Run `claw setup`.")]
    findings = [ok(f"{answers}.")]
    if account.app_key not in ("", server.app_key):
        findings.append(
            warning("The AppKey is not the server's. Unless you mean that, remove appKey and DM_APP_KEY.")
        )
    return findings


async def check_token(subject: Subject) -> list[Finding]:
    account = subject.settings.clawmessenger
    if not subject.settings.lists_clawmessenger:
        return []
    if not account.token:
        raise Skipped(
            "No account is set up, so claw serves the web chat. `claw setup` or `claw channel add` adds one."
        )
    from claw.links.clawmessenger.token_check import token_holder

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
                "The token belongs to another node than accountId names. "
                "Check CLAW_TOKEN and CLAW_ACCOUNT_ID, or run `claw setup`."
            )
        )
    return findings


async def check_binding(subject: Subject) -> list[Finding]:
    if subject.problems or not (account := subject.settings.clawmessenger).credential:
        return []
    from claw.links.clawmessenger.paired import control

    now = await control(account)
    switches = {
        "private chats": now.allow_private,
        "groups": now.allow_group,
        "chatrooms": now.allow_chatroom,
        "discussions": now.allow_discussion,
    }
    opened = ", ".join(name for name, is_on in switches.items() if is_on) or "nothing"
    findings = [
        ok(f"The server accepts the node. For others than the owner, the app has switched on: {opened}.")
    ]
    if now.owner != account.owner:
        findings.append(
            warning(
                f"The server names {now.owner or 'nobody'} as the owner, but {account.owner or 'nobody'} "
                "is pinned here. If that change is yours, run `claw setup` to confirm it."
            )
        )
    if now.stopped:
        findings.append(warning("The agent is stopped in the app. Start it there."))
    return findings
