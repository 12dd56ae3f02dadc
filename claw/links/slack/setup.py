"""Setting up a Slack app: its manifest, and the checks of its tokens and scopes."""

import json
import re
from pathlib import Path
from urllib.parse import quote

from claw.config.channels import Channel
from claw.links.description import BotUnfit
from claw.links.sender import ignoring_final_errors
from claw.links.session import explaining_errors
from claw.links.slack.api import OPEN_SOCKET, Api
from claw.texts import Phrase
from claw.texts.slack import BAD_TOKEN, MISSING_SCOPES, TWO_APPS

MANIFEST = json.loads(Path(__file__).with_name("manifest.json").read_bytes())


def creation_link() -> str:
    manifest = quote(json.dumps(MANIFEST, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={manifest}"


def chat_link(channel: Channel, _bot: str, _code: str) -> str:
    return f"https://slack.com/app_redirect?app={_app_id(channel)}"


def _app_id(channel: Channel) -> str:
    return channel.credential("app_token").split("-")[2]


async def verify(channel: Channel) -> str:
    """Check both tokens, and return the bot's name. It opens no socket, which would take a claw's events."""
    api = Api(channel)
    with explaining_errors("Slack", BAD_TOKEN.english):
        identity = await api.call("auth.test")
        await api.call(OPEN_SOCKET)
        with ignoring_final_errors():  # it needs a scope, which `check_scopes` names
            if (await api.call("bots.info", bot=identity.bot_id)).bot.app_id not in ("", _app_id(channel)):
                raise BotUnfit(TWO_APPS)
    return f"@{identity.user}"


async def check_scopes(channel: Channel) -> list[Phrase]:
    with explaining_errors("Slack", BAD_TOKEN.english):
        granted = re.split(r"[,\s]+", (await Api(channel).call("auth.test")).scopes)
    missing = ", ".join(scope for scope in MANIFEST["oauth_config"]["scopes"]["bot"] if scope not in granted)
    return [MISSING_SCOPES.filled(scopes=missing)] if missing else []
