"""A real Synapse behind the fault proxy, with matrix-nio as the people."""

import re
from contextlib import asynccontextmanager
from html.parser import HTMLParser

import trio

from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig
from tests.synapse import open_matrix
from tests.synapse.proxy import SEND

# A line of a question: an emoji or a number, a label, and the command to type.
CHOICE = re.compile(r"^(\S*[^\w\s]|\d\d) (.+)[:：] ?(!.+)$", re.MULTILINE)


class VisibleText(HTMLParser):
    """The text that an app shows for a message's HTML."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html.replace("<br>\n", "<br>").replace("<br />\n", "<br>"))
        self.close()

    def handle_starttag(self, tag, attrs):
        if tag == "br" or (tag in ("p", "li", "pre") and not self.text.endswith("\n")):
            self.text += "\n"

    def handle_data(self, data):
        self.text += data


def visible(content):
    if "formatted_body" in content:
        return VisibleText(content["formatted_body"]).text.strip()
    return content["body"]


def choices(message):
    """Each label that a question lists, with the reaction and the command that pick it."""
    return {label: (emoji, command) for emoji, label, command in CHOICE.findall(visible(message.content))}


def as_typed(text):
    """Matrix apps keep `/name` for themselves."""
    return re.sub("^/", "!", text)


class MatrixRig(Rig):
    """A person who writes first makes a room, invites the bot and writes at once. Else the bot makes one."""

    def __init__(self, matrix, bot, people):
        self.matrix, self.proxy, self.bot, self.people = matrix, matrix.proxy, bot, people
        self.violations = matrix.violations
        self._rooms, self._group, self._opening = {}, None, trio.Lock()
        self.proxy.after_write = self._look

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with open_matrix() as matrix:
            people = {name: await matrix.register(name) for name in (OWNER, FRIEND, STRANGER)}
            yield cls(matrix, await matrix.register("bot"), people)

    def config(self):
        account = {"userId": self.bot.id, "token": self.bot.token, "apiUrl": self.proxy.url}
        allowed = [self.people[OWNER].id, self.people[FRIEND].id]
        return {"channels": {"matrix": {"work": account | {"allowFrom": allowed}}}}

    async def wait_online(self):
        with trio.fail_after(60):
            while not self.proxy.polling:  # noqa: ASYNC110
                await trio.sleep(0.01)

    async def room(self, name=OWNER):
        """The person's private room with the bot."""
        async with self._opening:
            if name not in self._rooms:
                self._rooms[name] = await self.people[name].create_room(self.bot, direct=True)
        return self._rooms[name]

    async def say(self, text, by=OWNER):
        return await self.people[by].say(await self.room(by), as_typed(text))

    async def say_in_group(self, text, *, mention=False):
        """The owner writes in a room that the friend is in too."""
        owner, friend = self.people[OWNER], self.people[FRIEND]
        if self._group is None:
            self._group = await owner.create_room(self.bot, friend, name="Team")
            await friend.join(self._group)
        if mention:
            return await owner.say(self._group, f"Bot: {as_typed(text)}", mention=self.bot)
        return await owner.say(self._group, as_typed(text))

    async def send_file(self, name, content, by=OWNER):
        return await self.people[by].send_file(await self.room(by), name, content)

    async def send_unreadable(self, by=OWNER):
        sticker = {"body": "A cat", "url": "mxc://localhost/cat", "info": {}}
        return await self.people[by].send(await self.room(by), sticker, "m.sticker")

    async def press(self, arrival, label, by=OWNER):
        message = arrival.source
        emoji, command = choices(message)[label]
        if message.room != self._rooms.get(by):  # Synapse lets no outsider react, but they can type
            return await self.say(command, by)
        return await self.people[by].react(message.room, message.id, emoji)

    async def redeliver(self, handle):
        self.proxy.redeliver(handle)

    def acknowledged(self, handle):
        return self.proxy.acknowledged(handle)

    async def cut(self):
        self.proxy.cut()

    def go_silent(self):
        self.proxy.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.proxy.refuse(SEND, 429, "M_LIMIT_EXCEEDED", retry_after_ms=seconds * 1000)

    def throttled(self):
        return sum(call.status == 429 for call in self.proxy.calls)

    def withhold_acknowledgement(self):
        self.proxy.lose_answer()

    async def arrived(self, chat=OWNER):
        return [await self._read(chat, message) for message in self._seen(chat) if not message.deleted]

    def previews(self, chat=OWNER):
        return [visible(content) for message in self._seen(chat) for content in message.versions]

    def _seen(self, chat):
        return self.people[chat].seen(self._rooms[chat], self.bot) if chat in self._rooms else []

    async def _read(self, chat, message):
        if "url" in message.content:
            return Arrival(file=await self.people[chat].download(message), source=message)
        return Arrival(visible(message.content), tuple(choices(message)), source=message)

    async def _look(self, call):
        """After each thing that the bot does, people accept its invitations and read what it has sent."""
        for name, person in self.people.items():
            if call.matches("PUT .*/state/m.room.member/"):
                for room in await person.invitations():
                    await person.join(room)
                    self._rooms[name] = room
            if name in self._rooms and self._rooms[name] in call.line and call.matches("/send/|/redact/"):
                await person.events(self._rooms[name])
