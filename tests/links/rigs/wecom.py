from contextlib import asynccontextmanager
from dataclasses import replace
from types import MappingProxyType

from tests.fakes.wecom import Code, open_wecom
from tests.links.rigs.rig import FRIEND, OWNER, Arrival, Rig


class WeComRig(Rig):
    """The fake's users have the rig's own names."""

    lacks = MappingProxyType(
        {
            "backlog": "WeCom is not known to keep messages for a bot that is offline",
            "edit": "WeCom tells a bot of no edit",
            "acknowledgement": "WeCom awaits no acknowledgement, so it cannot be made to deliver again",
        }
    )

    def __init__(self, wecom):
        self.wecom, self.violations = wecom, wecom.violations

    @classmethod
    @asynccontextmanager
    async def open(cls):
        # Nobody knows these two, so the contract takes the harder case.
        async with open_wecom(counts_refreshes=True, req_ids_survive=False) as wecom:
            wecom.known_chats.add(OWNER)  # who once wrote to pair
            yield cls(wecom)

    def config(self):
        account = {"botId": self.wecom.bot_id, "secret": self.wecom.secret, "apiUrl": self.wecom.url}
        return {"channels": {"wecom": {"work": account | {"allowFrom": [OWNER, FRIEND]}}}}

    async def wait_online(self):
        await self.wecom.wait_online()

    async def say(self, text, by=OWNER):
        await self.wait_online()  # see `lacks`
        return self.wecom.say(text, user=by)

    async def send_file(self, name, content, by=OWNER):
        return self.wecom.send_file(name, content, user=by)

    async def send_unreadable(self, by=OWNER):
        return self.wecom.post({"msgtype": "location", "location": {"name": "深圳"}}, user=by)

    async def press(self, arrival, label, by=OWNER):
        card = next(each for each in arrival.source if label in each.buttons)
        return self.wecom.press(card, label, user=by)

    async def redeliver(self, handle):
        self.wecom.deliver(handle)

    def acknowledged(self, handle):
        """WeCom is done with a message once it has sent it."""
        return handle.deliveries > 0

    async def cut(self):
        self.wecom.cut()

    def go_silent(self):
        self.wecom.go_silent()

    def throttle(self, seconds, chat=OWNER):
        """WeCom never says how long to wait."""
        self.wecom.throttle(chat, seconds)

    def throttled(self):
        return self.wecom.throttled

    def withhold_acknowledgement(self):
        self.wecom.lose_answer()

    def refuse_buttons(self):
        self.wecom.fail(Code.BAD_MESSAGE_TYPE, msgtype="template_card")

    def close_reply_window(self):
        self.wecom.forget(OWNER)

    async def arrived(self, chat=OWNER):
        """A card has room for few words and six buttons. So a text and the cards below it count as one."""
        arrivals = []
        for sent in self.wecom.shown(chat):
            if sent.cards and arrivals and _heads(sent, arrivals[-1]):
                above = arrivals.pop()
                buttons, cards = (*above.buttons, *sent.buttons), (*above.source, sent)
                arrivals.append(replace(above, buttons=buttons, source=cards))
            else:
                arrivals.append(Arrival(sent.text, tuple(sent.buttons), sent.file, (sent,)))
        return arrivals

    def previews(self, chat=OWNER):
        streams = (sent for sent in self.wecom.shown(chat) if sent.kind == "stream")
        return [text for sent in streams for text in sent.versions]


def _heads(card, arrival):
    """Whether the card's title repeats the start of that message, apart from its markup."""

    def letters(text):
        return "".join(filter(str.isalnum, text))

    return letters(arrival.text).startswith(letters(card.versions[0]))
