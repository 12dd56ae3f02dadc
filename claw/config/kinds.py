"""The kinds of account under `channels`. A new IM is a folder in `claw.links` and a line in `KINDS`."""

import re
import unicodedata
from collections.abc import Mapping

from msgspec import Struct

from claw.config import values
from claw.config.channels import Channel


class Secret(Struct, frozen=True):
    """One of the credentials of a bot."""

    key: str
    field: str  # of `Channel`
    label: str  # what the platform calls it
    pattern: str  # its first group, if it has one, is the part to keep
    source: str  # where to get it, and how it looks

    def parse(self, raw: object) -> str:
        if not (found := re.fullmatch(self.pattern, unicodedata.normalize("NFKC", values.text(raw)))):
            raise values.Unfit(f"must be the {self.label} alone, {self.source}")
        return found[found.lastindex or 0]


class Kind(Struct, frozen=True):
    title: str  # its link is the class of this name and "Link", in `claw.links.<kind>.link`
    api_url: str
    secrets: tuple[Secret, ...]  # the first names the bot, up to any colon
    user_id: str = r".+"  # the pattern of an id in `allowFrom`

    def user_ids(self, raw: object) -> tuple[str, ...]:
        found = values.user_ids(raw)
        if not all(user == "*" or re.fullmatch(self.user_id, user) for user in found):
            raise values.Unfit(
                f"must hold {self.title}'s user ids, not names; once paired, `claw pair --list` shows one"
            )
        return found


_CONSOLE = "from the app's Credentials page in the developer console"
_BOT_TOKEN = Secret(
    "token", "token", "bot token", r"(?:bot)?([0-9]+:[A-Za-z0-9_-]+)", "as @BotFather gives it: 123456:ABC..."
)
_APP_ID = Secret("appId", "app_id", "App ID", r"[A-Za-z0-9_-]+", _CONSOLE)
_APP_SECRET = Secret("appSecret", "app_secret", "App Secret", r"[!-~]+", _CONSOLE)

KINDS: Mapping[str, Kind] = {
    "telegram": Kind("Telegram", "https://api.telegram.org", (_BOT_TOKEN,), user_id=r"-?[0-9]+"),
    "feishu": Kind("Feishu", "https://open.feishu.cn", (_APP_ID, _APP_SECRET)),
}


def bot_of(channel: Channel) -> str:
    """Which bot an account is. It stays the same when the secret is renewed."""
    credential: str = getattr(channel, KINDS[channel.kind].secrets[0].field)
    return f"{channel.kind}:{credential.partition(':')[0]}"
