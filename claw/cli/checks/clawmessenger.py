"""Checks of the ClawMessenger account. The link is imported only if it is configured."""

from claw.cli.checks.finding import Finding, Skipped, Subject, ok, warning


async def check_server(subject: Subject) -> list[Finding]:
    account = subject.settings.clawmessenger
    if not account.token:
        raise Skipped("No account uses it yet.")
    from claw.links.clawmessenger.classic import fetch_app_key

    app_key = await fetch_app_key(account)
    findings = [ok(f"{account.server_url} answers.")]
    if account.app_key not in ("", app_key):
        findings.append(
            warning("The AppKey is not the server's. Unless you mean that, remove appKey and DM_APP_KEY.")
        )
    return findings


async def check_token(subject: Subject) -> list[Finding]:
    account = subject.settings.clawmessenger
    if not account.token:
        raise Skipped("No account is set up, so claw serves the web chat. `claw setup` adds one.")
    from claw.links.clawmessenger.token_check import token_holder

    holder = await token_holder(account)
    findings = [ok("RongCloud accepts the token.")]
    if not account.node_id:
        findings.append(
            warning(
                "Without the node id, an expired token cannot be refreshed. Set accountId or CLAW_ACCOUNT_ID."
            )
        )
    elif holder not in ("", account.node_id):
        findings.append(
            warning(
                "The token belongs to another node than accountId names. "
                "Check CLAW_TOKEN and CLAW_ACCOUNT_ID, or run `claw setup`."
            )
        )
    return findings
