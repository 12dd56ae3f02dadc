"""The description of Feishu, called Lark outside China. It imports the link only when an account needs it."""

from claw.config.channels import Channel, CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, ChannelLink

_HINT = "from the app's Credentials page in the developer console"


def _make_link(channel: Channel) -> ChannelLink:
    from claw.links.feishu.link import FeishuLink

    return FeishuLink(channel)


async def _verify(channel: Channel) -> str:
    from claw.links.feishu.link import verify

    return await verify(channel)


FEISHU = ChannelKind(
    name="feishu",
    title="Feishu",
    misnomers=("lark", "飞书"),
    default_url="https://open.feishu.cn",
    credentials=(
        CredentialFormat(key="appId", name="app_id", label="App ID", pattern=r"[A-Za-z0-9_-]+", hint=_HINT),
        CredentialFormat(
            key="appSecret", name="app_secret", label="App Secret", pattern="[!-~]+", hint=_HINT
        ),
    ),
    # Feishu allows an app 1,000 sends a minute, and a chat 5 a second. The gaps leave room for a burst.
    abilities=Abilities(
        sends_per_second=16,
        chat_gap=0.4,
        group_gap=0.4,
        preview_every=1.0,
        edits_previews=True,
        private_files=True,
        wants_keys=True,
        buttons=True,
        sends_apart=True,
        hides_edits=True,
    ),
    make_link=_make_link,
    verify=_verify,
)
