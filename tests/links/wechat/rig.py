"""Steps that WeChat's tests share."""

from claw.core.keys import ChatKey
from claw.links.wechat.kind import WECHAT
from tests.fakes.wechat import ALICE

ACCOUNT = "wechat:work"
CHAT = ChatKey(ACCOUNT, "private", ALICE)
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b55"
    "0000000a49444154789c636000000002000148afa4710000000049454e44ae426082"
)


def channel_of(wechat, token=None, **options):
    credentials = {"user_id": ALICE, "token": wechat.token if token is None else token}
    return WECHAT.channel("work", credentials, wechat.url, options=options)


async def answer(wechat, words, user=ALICE):
    """Wait for a message of the bot's that has these words."""
    return await wechat.until(lambda: next((each for each in wechat.shown(user) if words in each.text), None))


def held(claw):
    return claw.store.rations.held_by(ACCOUNT)


def link_of(claw):
    return claw.app.accounts.by_name[ACCOUNT].link
