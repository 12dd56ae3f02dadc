"""Each IM as its users and its network meet claw, behind the one interface of `Rig`.

A rig knows claw only by its config file and its sockets, so it can drive a process as well as a tree.
"""

from tests.links.rigs.clawmessenger import open_classic, open_paired
from tests.links.rigs.feishu import open_feishu_rig
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig
from tests.links.rigs.telegram import open_telegram_rig
from tests.links.rigs.web import open_web

RIGS = {
    "classic": open_classic,
    "paired": open_paired,
    "web": open_web,
    "telegram": open_telegram_rig,
    "feishu": open_feishu_rig,
}

__all__ = ["FRIEND", "OWNER", "RIGS", "STRANGER", "Arrival", "Rig"]
