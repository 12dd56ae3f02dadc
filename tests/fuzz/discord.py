"""A gateway event, through the link's receiver and the inbox, to claw's events. Most lookups are refused."""

from types import SimpleNamespace

import msgspec
import trio

from claw.core.inbound import Message
from claw.links.discord import wire
from claw.links.discord.api import Api, ApiError
from claw.links.discord.reader import Reader
from claw.links.discord.receiving import Receiver
from claw.links.gateway import Gateway, Session, _Frame
from claw.links.opened_threads import OpenedThreads
from tests.fakes import discord as fake
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

ACCOUNT, NOW = "discord:work", 1_700_000_000.0
_EMBED = {"title": "Alert", "description": "down", "fields": [{"name": "a", "value": "b"}]}


class _Recording(fake.Discord):
    """Keeps the events that the fake would send."""

    def __init__(self):
        super().__init__()
        self.frames = []

    def dispatch(self, name, data, intent=0):
        self.frames.append({"op": 0, "s": 2, "t": name, "d": data(True) if callable(data) else data})


async def _seeds():
    """What the fake sends when people do each thing that they can."""
    discord = _Recording()
    discord.invite_bot()
    ours = discord.say("Which?", sender=fake.BOT, channel=fake.GENERAL)
    alert = discord.say(sender="7", is_bot=True, channel=fake.GENERAL, extra={"embeds": [_EMBED]})
    first = discord.say(f"你好 😀 <@{fake.BOB}> <#{fake.RANDOM}>", mention=True, reply_to=alert)
    discord.say(f"<@&{fake.BOT_ROLE}> ！stop", reply_to=ours)
    discord.say("!thread !plan it", channel=fake.GENERAL, mention=True)
    discord.say("why?", reply_to=discord.forward("It crashes", files={"a.png": b"a"}))
    discord.send_file("报告 1.txt", b"a", "!help")
    discord.send_voice()
    discord.send_sticker()
    discord.press(ours, custom_id="/stop")
    discord.edit(first, "new")
    discord.delete(first)
    discord.purge(ours, alert)
    return [*map(lines, discord.frames)]


SEEDS = trio.run(_seeds)


async def _refuse(method, path, result, *_):
    if result is wire.Place:
        return wire.Place(fake.GENERAL, guild_id=fake.SERVER)
    raise ApiError(403, 50001)


async def _ignore(*_):
    pass


def run(data):
    """Returns the events."""
    try:
        frame = msgspec.json.decode(data, type=_Frame)
    except (ValueError, RecursionError):
        return []
    events = trio.run(_receive, frame)
    for event in events:
        check_event(event)
        if isinstance(event, Message):
            assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
            assert event.pressed or event.ref.sender not in ("", fake.BOT)
    return events


async def _receive(frame):
    events = []

    async def hand_on(event):
        events.append(event)

    port = SimpleNamespace(hand_on=hand_on, allows=bool, listens=bool, connected=bool)
    port.recall = port.remember = lambda *_: None
    channel = SimpleNamespace(account=ACCOUNT, allow_from=(), api_url="", token="")
    api = Api(channel)
    api.session, api.call, api.answer_press = SimpleNamespace(now=lambda: NOW), _refuse, _ignore
    gateway = Gateway("Discord", "token", "", api.session.now)
    gateway._before = gateway._received = Session(bot=fake.BOT)
    async with trio.open_nursery() as nursery:
        reader = Reader(ACCOUNT, api, gateway, OpenedThreads(), port)
        Receiver(channel, api, gateway, reader, port, nursery).take(frame.t or "", frame.d)
    assert not gateway._unrecorded, "an event is never counted as recorded"
    return events
