"""The description of WeChat's bot. It imports the link itself only when an account needs it."""

from claw.config import values
from claw.config.channels import CredentialFormat, Options
from claw.config.reader import Key
from claw.core.link import Abilities, Ration
from claw.links.description import ChannelKind, on_demand


class WeChatOptions(Options, frozen=True):
    """What Tencent does not publish, and may change at any time."""

    reply_limit: int = 10  # messages after each of the user's
    reply_hours: float = 24
    client_version: str = "2.4.9"  # of Tencent's own plugin; the server refuses one that is too old

    @property
    def ration(self) -> Ration:
        return Ration(messages=self.reply_limit, window=self.reply_hours * 3600)


WECHAT = ChannelKind(
    name="wechat",
    title="WeChat",
    title_zh="微信",
    misnomers=("weixin", "wx", "clawbot", "ilink", "微信"),
    default_url="https://ilinkai.weixin.qq.com",
    credentials=(
        # It comes first, since it says which account a scan renews. The bot's own id changes at each scan.
        CredentialFormat(
            key="userId",
            name="user_id",
            label="user ID",
            pattern=r"[A-Za-z0-9_.@+=/-]{1,256}",
            hint="of whoever scanned for the token, which ends in @im.wechat",
            label_zh="用户 ID",
            hint_zh="即扫码者的用户 ID，以 @im.wechat 结尾",
            is_secret=False,
        ),
        CredentialFormat(
            key="token",
            name="token",
            label="bot token",
            pattern=r"(?i:bearer +)?([!-~]+)",
            hint="which a scan gives, and which looks like 1a2b3c@im.bot:0600...",
            label_zh="机器人令牌",
            hint_zh="令牌由扫码获得，形如 1a2b3c@im.bot:0600...",
        ),
    ),
    options=WeChatOptions(),
    option_keys=(
        Key("replyLimit", "options.reply_limit", values.whole_number(2, 1000)),
        Key("replyHours", "options.reply_hours", values.hours),
        Key("clientVersion", "options.client_version", values.version_number),
    ),
    abilities=Abilities(
        sends_per_second=5, chat_gap=1.0, private_files=True, sends_apart=True, ration=WeChatOptions().ration
    ),
    make_link=on_demand("wechat.link", "WeChatLink"),
    verify=on_demand("wechat.setup", "verify"),
    check_setup=on_demand("wechat.setup", "check_setup"),
    scan=on_demand("wechat.setup", "scan"),
    how_to_create="WeChat gives a bot's token only for a scan. If another program has one, stop that "
    "program, and copy the user ID and the token from its settings.",
    how_to_create_zh="微信机器人的令牌只能通过扫码获得。如果别的程序已有令牌，请先停止那个程序，"
    "再从它的配置中复制用户 ID 和令牌。",
)
