"""Each IM as its users and its network meet claw, behind the one interface of `Rig`.

A rig knows claw only by its config file and its sockets, so it can drive a process as well as a tree.
"""

from tests.links.rigs.clawmessenger import ClassicRig, PairedRig
from tests.links.rigs.dingtalk import DingTalkRig
from tests.links.rigs.discord import DiscordRig
from tests.links.rigs.feishu import FeishuRig
from tests.links.rigs.matrix import MatrixRig
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig
from tests.links.rigs.slack import SlackRig
from tests.links.rigs.telegram import TelegramRig
from tests.links.rigs.web import WebRig
from tests.links.rigs.wechat import WeChatRig
from tests.links.rigs.wecom import WeComRig

RIGS = {
    "classic": ClassicRig,
    "paired": PairedRig,
    "web": WebRig,
    "telegram": TelegramRig,
    "feishu": FeishuRig,
    "wechat": WeChatRig,
    "dingtalk": DingTalkRig,
    "wecom": WeComRig,
    "matrix": MatrixRig,
    "slack": SlackRig,
    "discord": DiscordRig,
}

__all__ = ["FRIEND", "OWNER", "RIGS", "STRANGER", "Arrival", "Rig"]
