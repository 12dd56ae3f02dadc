"""The description of DingTalk. It imports the link itself only when an account needs it."""

from claw.config.channels import CredentialFormat
from claw.core.link import Abilities, Ration
from claw.links.description import ChannelKind, on_demand

_HINT = "from the app's Credentials page at open-dev.dingtalk.com"
_HINT_ZH = "请到 open-dev.dingtalk.com，从应用的“凭证与基础信息”页面复制"

DINGTALK = ChannelKind(
    name="dingtalk",
    title="DingTalk",
    title_zh="钉钉",
    misnomers=("dingding", "ding", "钉钉"),
    default_url="https://api.dingtalk.com",
    credentials=(
        CredentialFormat(
            key="clientId",
            name="app_id",
            label="Client ID",
            pattern=r"[A-Za-z0-9_-]{1,48}",  # a secret is longer
            hint=_HINT,
            hint_zh=_HINT_ZH,
        ),
        CredentialFormat(
            key="clientSecret",
            name="app_secret",
            label="Client Secret",
            pattern="[!-~]+",
            hint=_HINT,
            hint_zh=_HINT_ZH,
        ),
    ),
    previews_by_default=False,
    abilities=Abilities(
        sends_per_second=10,
        chat_gap=1.0,
        group_gap=3.0,
        preview_every=3.0,
        edits_previews=True,
        private_files=True,
        buttons=True,
        sends_apart=True,
        ration=Ration(),
    ),
    make_link=on_demand("dingtalk.link", "DingTalkLink"),
    verify=on_demand("dingtalk.setup", "verify"),
    scan=on_demand("dingtalk.setup", "scan"),
    check_setup=on_demand("dingtalk.setup", "check_permissions"),
    how_to_create="At open-dev.dingtalk.com, create an app, add a robot in Stream mode, and publish the app.",
    how_to_create_zh="在 open-dev.dingtalk.com 创建应用，添加机器人，消息接收模式选 Stream，然后发布应用。",
)
