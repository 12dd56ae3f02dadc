"""What people do in Slack's client. With no `channel`, it happens in their private chat with the bot."""

import uuid

from tests.fakes.slack.sockets import Sockets
from tests.fakes.slack.state import ALICE, APP, CHANNELS, NAMES, TEAM, Envelope, File, Message, direct
from tests.fakes.slack.typed import compose


class People(Sockets):
    """What is sent comes back as a `Message`, and a change as the `Envelope`s that it caused."""

    def say(self, text, *, user=ALICE, **how):
        """Type a text, such as "@claw see #general and `main.py`". `how` goes to `post`."""
        assert not text.startswith("/"), "Slack's client keeps a message that starts with / for itself"
        return self.post(compose(text) | {"client_msg_id": str(uuid.uuid4())}, user=user, **how)

    def send_file(self, name, content, caption="", **how):
        return self.say(caption, files=[self.add_file(name, content)], **how)

    def send_voice(self, content=b"\0\0\0\x1cftypM4A ", *, transcript="", **how):
        heard = {"status": "complete", "preview": {"content": transcript, "has_more": False}}
        extra = {"subtype": "slack_audio", "mimetype": "audio/mp4", "filetype": "m4a", "duration_ms": 900}
        extra["transcription"] = heard if transcript else {"status": "none"}
        return self.say("", files=[self.add_file("audio_message.m4a", content, **extra)], **how)

    def send_external_file(self, name="Plan", **how):
        """A document in another service, which Slack only points to."""
        extra = {"mode": "external", "is_external": True, "mimetype": "application/vnd.google-apps.document"}
        elsewhere = self.url.replace("127.0.0.1", "localhost")  # so that a request for it is noticed
        file = self.add_file(name, b"", url_private=f"{elsewhere}/document/{name}", **extra)
        file.extra["url_private_download"] = None
        return self.say("", files=[file], **how)

    def send_hidden_file(self, **how):
        """A file past a free plan's limit, of which only the id is left."""
        gone = dict.fromkeys(["name", "title", "mimetype", "size", "url_private", "url_private_download"])
        file = self.add_file("", b"")
        file.extra = gone | {"mode": "hidden_by_limit"}
        return self.say("", files=[file], **how)

    def share(self, message, comment="", **how):
        """Forward a message, which is also how people quote one."""
        source = self.as_json(message)
        attachment = {
            "is_share": True,
            "is_msg_unfurl": True,
            "ts": message.ts,
            "channel_id": message.channel,
            "author_id": message.user,
            "author_name": NAMES[message.user].title(),
            "text": source["text"],
            "fallback": f"[January 2nd] {NAMES[message.user]}: {source['text']}",
        }
        if "blocks" in source:
            inner = {"channel": message.channel, "ts": message.ts, "message": {"blocks": source["blocks"]}}
            attachment["message_blocks"] = [inner]
        if "files" in source:
            attachment["files"] = source["files"]
        return self.post(compose(comment) | {"attachments": [attachment]}, **how)

    def say_as_bot(self, text, channel, **how):
        """A message of another app's."""
        fields = {"text": compose(text)["text"], "bot_id": "B0OTHER001", "app_id": "A0OTHER001"}
        return self.post(fields, user="U0OTHERBOT", channel=channel, **how)

    def join(self, channel, user=ALICE):
        fields = {"subtype": "channel_join", "text": f"<@{user}> has joined the channel"}
        return self.post(fields, user=user, channel=channel)

    def post(self, fields, *, user=ALICE, channel=None, thread=None, broadcast=False, files=()):
        """Send any content. `thread` is a message in the thread; `broadcast` also shows it in the channel."""
        channel = thread.channel if thread else channel or direct(user)
        root = thread and (thread.thread or thread.ts)
        fields = fields | ({"subtype": "thread_broadcast"} if broadcast else {})
        self.messages.append(message := Message(channel, self._ts(), user, fields, root, list(files)))
        self._announce(message)
        return message

    def add_file(self, name, content, **extra):
        """A file for `post`. `extra` overrides its description, where None removes a field."""
        file = File(self._id("F"), name, content, len(content), extra, shared=True)
        self.files[file.id] = file
        return file

    def edit(self, message, text):
        """If the new text mentions the bot, `app_mention` comes again too."""
        before = self.as_json(message)
        message.fields = message.fields | compose(text) | {"edited": {"user": message.user, "ts": self._ts()}}
        return self._announce_change(message, before) + self._mention_event(message)

    def unfurl(self, message):
        """Slack adds a link's preview, and announces that as a change, though nobody has edited anything."""
        before = self.as_json(message)
        preview = {"from_url": "https://example.com/", "title": "Example", "text": "A page about examples"}
        message.fields = message.fields | {"attachments": [preview]}
        return self._announce_change(message, before)

    def delete(self, message):
        """One that has replies is changed into a placeholder instead."""
        before = self.as_json(message)
        message.deleted = True
        return self._announce_change(message, before)

    def press(self, message, label, *, user=ALICE):
        """Press a button, even one that an edit has since removed. Returns the one `Envelope`."""
        button = next(each.buttons[label] for each in reversed(message.versions) if label in each.buttons)
        container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel}
        payload = {
            "type": "block_actions",
            "user": {"id": user, "username": NAMES[user], "name": NAMES[user], "team_id": TEAM},
            "api_app_id": APP,
            "team": {"id": TEAM, "domain": "example"},
            "container": container | ({"thread_ts": message.thread} if message.thread else {}),
            "trigger_id": self._id("1."),
            "channel": {
                "id": message.channel,
                "name": CHANNELS.get(message.channel, ("im", "directmessage"))[1],
            },
            "message": self.as_json(message),
            "response_url": f"{self.url}/actions/{TEAM}/{self._id('')}",
            "actions": [button | {"action_ts": self._ts()}],
        }
        return self._send(Envelope("interactive", payload))
