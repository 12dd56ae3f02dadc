"""What people send from the phone."""

import hashlib
import secrets
import time

from tests.fakes.wechat.cdn import Cdn
from tests.fakes.wechat.ration import Rations
from tests.fakes.wechat.state import ALICE, FILE, IMAGE, TEXT, VIDEO, VOICE, Said

SILK = b"\x02#!SILK_V3\x0c\x00" + bytes(12)


def part_of(text, part):
    """How the phone names a selected passage: by its first and last characters, and which ones they are."""
    start = text.index(part)
    return {
        "start": part[0],
        "end": part[-1],
        "startindex": text.count(part[0], 0, start),
        "endindex": text.count(part[-1], 0, start + len(part) - 1),
        "quotemd5": hashlib.md5(part.encode()).hexdigest(),
    }


class People(Rations, Cdn):
    """Each method that sends returns a `Said`, and passes `how` on to `post`.

    Policy: anyone can write to the bot, though on WeChat probably only the person who scanned can.
    """

    def __post_init__(self):
        super().__post_init__()
        self._updates = []  # every delivery of a `Said`; a cursor is a position in this list

    def say(self, text, **how):
        return self.post(self.text_item(text), **how)

    def text_item(self, text):
        return {"type": TEXT, "text_item": {"text": text}}

    def quote(self, message, text, *, by_id=False, part="", **how):
        """Reply to a `Said` or a `Sent`. Newer phones send only its id, and can select a `part` of it."""
        reference = {"svr_id": message.id} if by_id or part else {"message_item": message.item}
        if part:
            reference["partial_text"] = part_of(message.item["text_item"]["text"], part)
        return self.post(self.text_item(text) | {"ref_msg": reference}, **how)

    def send_image(self, content, *, key_in="item", **how):
        """The key is in the "item", where it wins over the one in `media`; in "media"; or "nowhere"."""
        key = None if key_in == "nowhere" else secrets.token_bytes(16)
        image = {"media": self.add_media(content, key, hex_key=False), "mid_size": len(content)}
        if key_in == "item":
            image["aeskey"], image["media"]["aes_key"] = key.hex(), "A" * 22 + "=="
        return self.post({"type": IMAGE, "image_item": image}, **how)

    def send_file(self, name, content, **how):
        return self.post(self.file_item(name, content), **how)

    def file_item(self, name, content):
        media, digest = self.add_media(content, secrets.token_bytes(16)), hashlib.md5(content).hexdigest()
        file = {"media": media, "file_name": name, "md5": digest, "len": str(len(content))}
        return {"type": FILE, "file_item": file}

    def send_voice(self, content=SILK, *, transcript="", **how):
        voice = {"media": self.add_media(content, secrets.token_bytes(16)), "encode_type": 6}
        voice |= {"sample_rate": 24000, "playtime": 1900} | ({"text": transcript} if transcript else {})
        return self.post({"type": VOICE, "voice_item": voice}, **how)

    def send_video(self, content, **how):
        video = {"media": self.add_media(content, secrets.token_bytes(16)), "video_size": len(content)}
        return self.post({"type": VIDEO, "video_item": video | {"play_length": 3}}, **how)

    def send_unknown(self, **how):
        """An item of a type that Tencent's client does not know either."""
        return self.post({"type": 8}, **how)

    def post(self, *items, user=ALICE, age=0, **fields):
        """Send any items, as if `age` seconds ago. `fields` override those of the message."""
        allowance, number = self._allow_replies(user, age), next(self._ids)
        sent_at = int((time.time() - age) * 1000)
        wire = {
            "seq": len(self.said) + 1,
            "message_id": number,
            "from_user_id": user,
            "to_user_id": self.bot_id,
            "client_id": f"phone-{len(self.said)}",
            "create_time_ms": sent_at,
            "update_time_ms": sent_at,
            "delete_time_ms": 0,
            "session_id": "",
            "group_id": "",
            "message_type": 1,
            "message_state": 2,
            "item_list": [{"create_time_ms": sent_at, "is_completed": True} | item for item in items],
            "context_token": allowance.token,
        }
        allowance.said = said = Said(number, user, wire | fields)
        self.said.append(said)
        self.redeliver(said)
        return said

    def redeliver(self, said):
        """Put a message in the next poll's answer. A repeat allows no more replies."""
        self._updates.append(said)
        self._wake()
