"""What people do in their Telegram apps. Each method returns the update that it made, or a list of them."""

import time

from tests.fakes.telegram.state import ALICE, BOB, Sent, State
from tests.fakes.telegram.typed import cut, entities_in, parse

_ENTITIES = {"text": "entities", "caption": "caption_entities"}


def user(number, is_bot=False):
    return {"id": number, "is_bot": is_bot, "first_name": f"User {number}", "username": f"user{number}"}


def origin(author):
    """Where a forward comes from: a user's id, a channel's id, or the name of a user who hides theirs."""
    if isinstance(author, str):
        source = {"type": "hidden_user", "sender_user_name": author}
    elif author > 0:
        source = {"type": "user", "sender_user": user(author)}
    else:
        channel = {"id": author, "type": "channel", "title": "News"}
        source = {"type": "channel", "chat": channel, "message_id": 1}
    return source | {"date": int(time.time()) - 3600}


def _place(message):
    return message["chat"]["id"], message["message_id"]


def _written(key, text, entities):
    """The fields of a text or a caption. Telegram leaves out what is empty."""
    return {name: value for name, value in ((key, text), (_ENTITIES[key], entities)) if value}


class People(State):
    """What people can do in their apps."""

    def say(self, text=None, *, sender=ALICE, chat=None, topic=None, reply_to=None, is_bot=False, **fields):
        """Send a text whose markup stays as it is.

        `reply_to` is a `Sent` or an update. `age` backdates it; other `fields` go in as they are.
        """
        chat = chat or sender
        message = self._message(next(self._ids), user(sender, is_bot), chat, topic)
        message["date"] -= fields.pop("age", 0)
        for key, words in (("text", text), ("caption", fields.pop("caption", None))):
            entities = fields.pop(_ENTITIES[key], None)
            message |= _written(key, words, entities_in(words or "") if entities is None else entities)
        if reply_to:
            quoted = self.as_message(reply_to) if isinstance(reply_to, Sent) else self._current(reply_to)
            message["reply_to_message"] = {k: v for k, v in quoted.items() if k != "reply_to_message"}
            if chat < 0:  # an ordinary reply has a thread too, which is no topic
                message.setdefault("message_thread_id", quoted["message_id"])
        elif topic:
            notice = {"forum_topic_created": {"name": "Topic", "icon_color": 7322096}}
            message["reply_to_message"] = self._message(topic, user(sender), chat, topic) | notice
        self._messages[chat, message["message_id"]] = message = message | fields
        return self._announce("message", message)

    def type(self, typed, **fields):
        """Send a text as an app does, which turns `__this__` and its like into entities."""
        return self.say(**_written("text", *parse(typed)), **fields)

    def paste(self, typed, *, at_lines=False, reply_to=None, **fields):
        """Type a text of any length, which the app cuts into messages. Only the first is a reply."""
        return [
            self.say(text, entities=entities, reply_to=None if index else reply_to, **fields)
            for index, (text, entities) in enumerate(cut(typed, at_lines=at_lines))
        ]

    def forward(self, *things, author=BOB, comment=None, as_album=False, **fields):
        """Forward what `author` once sent (see `origin`), just after a comment if there is one.

        A thing is a typed text, a picture's bytes, or a picture's bytes and its caption.
        """
        updates = [self.type(comment, **fields)] if comment else []
        fields["forward_origin"] = origin(author)
        album = {"media_group_id": str(next(self._ids))} if as_album else {}
        for thing in things:
            if isinstance(thing, str):
                updates.append(self.type(thing, **fields))
            else:
                content, caption = thing if isinstance(thing, tuple) else (thing, "")
                written = _written("caption", *parse(caption))
                updates.append(self.send_photo(content, **written, **album, **fields))
        return updates

    def edit(self, update, typed=None, *, age=0, **fields):
        """Type a message's text or caption anew. Other `fields` replace the message's own."""
        message = self._current(update) | {"edit_date": int(time.time()) - age} | fields
        if typed is not None:
            key = "text" if "text" in message else "caption"
            message = {name: value for name, value in message.items() if name not in (key, _ENTITIES[key])}
            message |= _written(key, *parse(typed))
        self._messages[_place(message)] = message
        return self._announce("edited_message", message)

    def react(self, update):
        """Put an emoji on a message, which a bot may get as an edit that changes nothing."""
        return self._announce("edited_message", self._current(update))

    def delete(self, update):
        """Delete a message. Telegram does not tell the bot, so there is no update."""
        del self._messages[_place(self._current(update))]

    def send_document(self, name, content, *, mime_type="application/octet-stream", **fields):
        document = self._file(content) | {"file_name": name, "mime_type": mime_type}
        return self.say(document=document, **fields)

    def send_photo(self, content, **fields):
        """Only the largest size holds `content`."""
        small = self._file(b"a thumbnail") | {"width": 90, "height": 60}
        return self.say(photo=[small, self._file(content) | {"width": 1280, "height": 853}], **fields)

    def send_album(self, *contents, caption=None, **fields):
        """An update for each photo. The first has the caption."""
        fields["media_group_id"] = str(next(self._ids))
        return [
            self.send_photo(content, caption=None if index else caption, **fields)
            for index, content in enumerate(contents)
        ]

    def send_voice(self, content=b"OggS", **fields):
        return self.say(voice=self._file(content) | {"duration": 2, "mime_type": "audio/ogg"}, **fields)

    def send_media(self, kind, content=b"moving", *, details=(), **fields):
        """`kind` is "audio", "video", "video_note" or "animation", which comes as a document too."""
        file = self._file(content) | dict(details)
        shape = {"audio": {}, "video_note": {"length": 240}}.get(kind, {"width": 640, "height": 480})
        also = {"document": file} if kind == "animation" else {}
        return self.say(**{kind: file | shape | {"duration": 2}}, **also, **fields)

    def send_sticker(self, emoji="👍", **fields):
        shape = {"type": "regular", "width": 512, "height": 512, "is_animated": False, "is_video": False}
        return self.say(sticker=self._file(b"RIFF") | shape | {"emoji": emoji}, **fields)

    def press(self, sent, label=None, *, sender=ALICE, data=None):
        query = {
            "id": str(4_000_000_000 + next(self._ids)),
            "from": user(sender),
            "message": self.as_message(sent),
            "chat_instance": str(sent.chat),
            "data": data or sent.buttons[label],
        }
        self.presses[query["id"]] = None
        return self.push(callback_query=query)

    def stop_draft(self, draft):
        """Press a draft's Stop button, which removes it."""
        assert draft.can_stop
        if (live := self.draft(draft.chat, draft.topic)) and live.id == draft.id:
            del self._live_drafts[draft.chat, draft.topic]
        stop = {"chat": self._message(0, self.me, draft.chat, None)["chat"], "draft_id": draft.id}
        topic = {"message_thread_id": draft.topic} if draft.topic else {}
        return self.push(stopped_message_generation=stop | topic)

    def push(self, **content):
        update = {"update_id": self.next_update_id, **content}
        self.next_update_id += 1
        self.pending.append(update)
        self._wake()
        return update

    def redeliver(self, update):
        """Put `update` in the next poll's answer, whatever its offset."""
        self._again.append(update)
        self._wake()

    def confirmed(self, update):
        return update not in self.pending and update not in self._again

    def _current(self, update):
        return self._messages[_place(update.get("message") or update["edited_message"])]

    def _announce(self, kind, message):
        """Tell the bot of a message, unless privacy mode hides it. Then the update has no number."""
        return self.push(**{kind: message}) if self._bot_sees(message) else {kind: message}

    def _bot_sees(self, message):
        chat = message["chat"]["id"]
        if chat > 0 or not self.privacy_mode or chat in self.admin_of:
            return True
        # Policy: a command that names no bot never comes, though it may if the bot spoke last.
        word = (message.get("text") or message.get("caption") or "").partition(" ")[0].lower()
        is_our_command = word.startswith("/") and word.endswith(f"@{self.username}".lower())
        return is_our_command or message.get("reply_to_message", {}).get("from") == self.me

    def _file(self, content):
        number = next(self._ids)
        self.files[f"file{number}"] = content
        return {"file_id": f"file{number}", "file_unique_id": f"u{number}", "file_size": len(content)}
