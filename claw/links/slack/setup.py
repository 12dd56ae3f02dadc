"""Setting up a Slack app: its manifest, and the checks of its tokens and scopes."""

import json
import re
from urllib.parse import quote

from claw.config.channels import Channel
from claw.links.description import BotUnfit
from claw.links.sender import ignoring_final_errors
from claw.links.session import explaining_errors
from claw.links.slack.api import BAD_TOKEN, OPEN_SOCKET, Api
from claw.links.slack.kind import app_id
from claw.texts import Phrase

_CHAT_TYPES = ("im", "mpim", "channels", "groups")
SCOPES = (
    *("app_mentions:read", "chat:write", "files:read", "files:write", "im:write", "users:read"),
    *(f"{chats}:{right}" for chats in _CHAT_TYPES for right in ("history", "read")),
)
MANIFEST = {
    "display_information": {"name": "claw"},
    "features": {
        "bot_user": {"display_name": "claw", "always_online": True},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    },
    "oauth_config": {"scopes": {"bot": SCOPES}},
    "settings": {
        "event_subscriptions": {"bot_events": ["app_mention", *(f"message.{each}" for each in _CHAT_TYPES)]},
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
    },
}
_TWO_APPS = Phrase(
    "The two tokens belong to different Slack apps. Copy both from one app at api.slack.com/apps.",
    "这两个令牌属于不同的 Slack 应用。请到 api.slack.com/apps 从同一个应用复制这两个令牌。",
)
_MISSING_SCOPES = Phrase(
    "The Slack app lacks these bot scopes: {scopes}. Add them under OAuth & Permissions, and reinstall it.",
    "Slack 应用缺少这些机器人权限：{scopes}。请在 OAuth & Permissions 页面添加，然后重新安装应用。",
)


def creation_link() -> str:
    manifest = quote(json.dumps(MANIFEST, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={manifest}"


async def verify(channel: Channel) -> str:
    """Check both tokens, and return the bot's name. It opens no socket, which would take a claw's events."""
    api = Api(channel)
    with explaining_errors("Slack", BAD_TOKEN.english):
        identity = await api.call("auth.test")
        await api.call(OPEN_SOCKET)
        with ignoring_final_errors():  # it needs a scope, which `check_scopes` names
            if (await api.call("bots.info", bot=identity.bot_id)).bot.app_id not in ("", app_id(channel)):
                raise BotUnfit(_TWO_APPS)
    return f"@{identity.user}"


async def check_scopes(channel: Channel) -> list[Phrase]:
    with explaining_errors("Slack", BAD_TOKEN.english):
        granted = re.split(r"[,\s]+", (await Api(channel).call("auth.test")).scopes)
    missing = ", ".join(scope for scope in SCOPES if scope not in granted)
    return [Phrase(*(each.format(scopes=missing) for each in _MISSING_SCOPES))] if missing else []
