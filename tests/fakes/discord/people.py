"""What people do in their Discord apps."""

import re
import time

import trio

from tests.fakes.discord.gateway import GUILD_MESSAGES, GUILDS, Gateway
from tests.fakes.discord.state import (
    ALICE,
    BOB,
    BOT,
    FORUM,
    GENERAL,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    RANDOM,
    SERVER,
    Attachment,
    Channel,
    Message,
    Press,
)

REPLY, THREAD_CREATED, THREAD_STARTER = 19, 18, 21  # types of message
VOICE, FORWARD = 1 << 13, 1 << 14  # flags


def mentioned(content):
    return list(dict.fromkeys(re.findall(r"<@!?(\d+)>", content)))


class People(Gateway):
    """What people can do. The bot hears of it only through a session that is open, or resumed later."""

    def say(
        self,
        text="",
        *,
        sender=ALICE,
        channel=None,
        mention=False,
        reply_to=None,
        ping=True,
        files=(),
        details=(),
        is_bot=False,
        age=0,
        **fields,
    ):
        """Send a message, by default in the sender's direct chat, and return it.

        `mention` puts the bot's before the text. `reply_to` is a `Message`, whose author is mentioned if
        `ping`. `files` has each one's bytes by name, and `details` more of their JSON. Other `fields` are
        those of `Message`.
        """
        text = (f"<@{BOT}> " * mention + text).strip()
        assert len(text) <= 4000, "the app would send that as a file: see `paste`"
        if is_bot:
            self.bots.add(sender)
        channel = channel or (reply_to.channel if reply_to else self.dm(sender))
        message = Message(fields.pop("id", None) or self._new_id(age), channel, sender, text, **fields)
        message.mentions = mentioned(text)
        message.files = self._attach(files, details)
        if reply_to:
            message.type, message.reply_to = message.type or REPLY, reply_to.id
            if ping and reply_to.author not in message.mentions:
                message.mentions.append(reply_to.author)
        return self._publish(message)

    def paste(self, text, **how):
        """The app turns a text of over 2,000 characters into a file."""
        if len(text) <= 2000:
            return self.say(text, **how)
        return self.say(files={"message.txt": text.encode()}, **how)

    def send_file(self, name, content, text="", **how):
        return self.say(text, files={name: content}, **how)

    def send_voice(self, content=b"OggS", **how):
        details = {"content_type": "audio/ogg", "duration_secs": 2.5, "waveform": "AAAA"}
        return self.say(files={"voice-message.ogg": content}, details=details, flags=VOICE, **how)

    def send_sticker(self, **how):
        return self.say(
            extra={"sticker_items": [{"id": "749054660769218631", "name": "Wave", "format_type": 3}]}, **how
        )

    def forward(self, text="", *, files=(), comment=None, **how):
        """Forward what Bob wrote elsewhere. A comment follows as a message of its own. Returns the last."""
        attachments = self._attach(files)
        original = Message(self._new_id(3600), RANDOM, BOB, text, mentions=mentioned(text), files=attachments)
        message = self.say(forwarded=original, flags=FORWARD, **how)
        return self.say(comment, **how) if comment else message

    def edit(self, message, text):
        message.earlier.append(message.content)
        pinged = [user for user in message.mentions if user not in mentioned(message.content)]
        message.content, message.edited = text, time.time()
        message.mentions = list(dict.fromkeys(mentioned(text) + pinged))
        self._announce("MESSAGE_UPDATE", message)

    def unfurl(self, message):
        """Discord adds a link's preview, which comes as an update although nobody edited anything."""
        message.extra["embeds"] = [{"type": "link", "url": "https://example.com", "title": "Example"}]
        self._announce("MESSAGE_UPDATE", message)

    def delete(self, message):
        message.deleted = True
        self._announce("MESSAGE_DELETE", message)

    def purge(self, *messages):
        """A moderator deletes several messages of one channel."""
        for message in messages:
            message.deleted = True
        data = {"ids": [each.id for each in messages], "channel_id": messages[0].channel, "guild_id": SERVER}
        self.dispatch("MESSAGE_DELETE_BULK", data, GUILD_MESSAGES)

    def start_thread(self, start=None, *, name="A thread", sender=ALICE, channel=GENERAL, private=False):
        """Begin a thread, at a `Message` or at none, and return its id."""
        kind = PRIVATE_THREAD if private else PUBLIC_THREAD
        thread, channel = (start.id, start.channel) if start else (self._new_id(), channel)
        self._add_thread(Channel(thread, kind, name, channel, sender))
        if start:
            self._announce("MESSAGE_UPDATE", start)
            self.say(sender=sender, channel=thread, reply_to=start, ping=False, type=THREAD_STARTER)
        elif not private:
            self.say(name, sender=sender, channel=channel, type=THREAD_CREATED)
        return thread

    def post_in_forum(self, title, text, *, sender=ALICE, **how):
        """A forum's post is a thread, whose first message has the thread's id. Returns that message."""
        thread = self._add_thread(Channel(self._new_id(), PUBLIC_THREAD, title, FORUM, sender))
        return self.say(text, sender=sender, channel=thread, id=thread, **how)

    def archive(self, thread, *, lock=False):
        self.channels[thread].archived, self.channels[thread].locked = True, lock
        self.dispatch("THREAD_UPDATE", self.channel_json(self.channels[thread]), GUILDS)

    def delete_channel(self, channel):
        data = self.channel_json(self.channels.pop(channel))
        self.dispatch("THREAD_DELETE" if data["parent_id"] else "CHANNEL_DELETE", data, GUILDS)

    def invite_bot(self):
        self.in_server = True
        self.dispatch("GUILD_CREATE", self.server_json(), GUILDS)

    def press(self, message, label=None, *, sender=ALICE, custom_id=None):
        custom_id = custom_id or message.buttons[label]
        number = self._new_id()
        press = Press(number, f"aW50ZXJhY3Rpb24{number}", message, sender, custom_id, trio.current_time())
        self.presses.append(press)
        self.redeliver(press)
        return press

    def redeliver(self, event):
        """Send the event of a `Message` or a `Press` again. Discord says that it may."""
        if isinstance(event, Message):
            self._announce("MESSAGE_CREATE", event)
        elif not self.interactions_url:
            self.dispatch("INTERACTION_CREATE", self.press_json(event))

    def _attach(self, files, details=()):
        return [Attachment(self._new_id(), name, data, dict(details)) for name, data in dict(files).items()]
