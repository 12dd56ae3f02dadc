"""Edits in the transcript. Each is an entry, whose words replace its message's once the chat applies it."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.outbound import Text
from claw.store.store import Store
from claw.store.web_chats import EDIT, Entry, edit_id
from claw.texts import Say
from claw.web.entries import Entries, ref_of


class Edits:
    """Adds an edit's entry, and closes it with what the chat made of it."""

    def __init__(self, store: Store, entries: Entries) -> None:
        self._store = store
        self._web_chats = store.web_chats
        self._entries = entries

    def add(self, message: Entry, own_id: str, text: str) -> Entry | None:
        """Add a message's new text, for the chat to apply or refuse. None for a repeat."""
        entry_id = edit_id(message.id or "", own_id)
        edit = Entry(chat=message.chat, role="user", time=time.time(), text=text, id=entry_id, state="open")
        if entry := self._web_chats.add(replace(edit, edits=message.id)):
            self._entries.publish(entry)
        return entry

    def close_failed(self, key: ChatKey) -> None:
        """Close the edits that have ended with no answer, since no `Ended` may come for them."""
        for edit, ending in self._ended_edits(key):
            if ending != "answered":
                self._web_chats.close(edit := replace(edit, state=ending))
                self._entries.publish(edit)

    def _ended_edits(self, key: ChatKey) -> Iterator[tuple[Entry, str]]:
        """The edits that are open here, each with the ending that the router has recorded. Oldest first."""
        web_chats = self._web_chats
        for entry_id in web_chats.open_ids(key.peer):
            ending = entry_id.startswith(EDIT) and web_chats.ending_of(key, ref_of(key.peer, entry_id, 0).id)
            if ending and (edit := web_chats.entry(key, entry_id)):
                yield edit, ending

    def store_reply(self, key: ChatKey, text: Text, said: Entry) -> list[Entry]:
        """Returns the entries that have changed. A reply to a message that was just edited ends that edit."""
        edits = (edit for edit, _ in self._ended_edits(key) if edit.edits == said.about)
        if not (text.reply_to and said.about and (edit := next(edits, None))):
            return list(filter(None, [self._entries.store_once(key, text, said)]))
        with self._store.transaction():
            notice = self._entries.store_once(key, text, replace(said, answers=edit.id, about=None))
            return (
                [*self._end_edit(key, edit, is_taken=text.markdown in Say.EDITED), notice] if notice else []
            )

    def _end_edit(self, key: ChatKey, edit: Entry, *, is_taken: bool) -> list[Entry]:
        """A message that has ended keeps its words, which may have run. The new ones are for its `/retry`."""
        message, changed = self._web_chats.entry(key, edit.edits or ""), []
        if is_taken and message and message.state == "open":
            changed.append(self._web_chats.set_text(message, edit.text))
        edit = replace(edit, state="answered" if changed else "offered" if is_taken else "refused")
        self._web_chats.close(edit)
        return [*changed, edit]
