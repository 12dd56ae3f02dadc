"""What a person does in the app, beside sending a text. Each call returns what `push` does."""

from __future__ import annotations

import json
from typing import Any

from tests.fakes.rongcloud.delivery import Delivery, Via
from tests.fakes.rongcloud.frames import CHATROOM
from tests.fakes.rongcloud.protobuf import Json

FILE_HOST = "files.example"  # claw fetches only from public HTTPS hosts; this stands for `navi_url`


class People(Delivery):
    """`user` is the account that receives, and `how` goes to `push`."""

    def host_file(self, data: bytes) -> str:
        """The URL of a file that a person has uploaded."""
        self.files[key := f"in{len(self.files)}"] = data
        return f"https://{FILE_HOST}/files/{key}"

    def picture(self, data: bytes) -> tuple[str, Json]:
        """A picture's class name and content."""
        return "RC:ImgMsg", {"content": "dGh1bWJuYWls", "imageUri": self.host_file(data)}

    def file(self, name: str, data: bytes) -> tuple[str, Json]:
        """A file's class name and content."""
        return "RC:FileMsg", {"name": name, "size": len(data), "fileUrl": self.host_file(data)}

    async def send_voice(
        self, user: str, sender: str, data: bytes = b"\xff\xf1", *, transcript: str = "", **how: Any
    ) -> Json:
        content: Json = {"remoteUrl": self.host_file(data), "duration": 2}
        if transcript:
            content["sttInfo"] = {"status": 2, "text": transcript}
        return await self.push(user, sender, content, classname="RC:HQVCMsg", **how)

    async def send_location(self, user: str, sender: str, **how: Any) -> Json:
        content = {"content": "bWFw", "latitude": 39.9, "longitude": 116.4, "poi": "Beijing"}
        return await self.push(user, sender, content, classname="RC:LBSMsg", **how)

    async def forward(self, user: str, sender: str, items: list[tuple[str, Any]], **how: Any) -> Json:
        """Send a merged forward of `(author, what)`: a text, a `picture`, a `file`, or a list like this."""
        classname, content = _as_message(items)
        return await self.push(user, sender, content, classname=classname, **how)

    async def recall(self, user: str, message: Json, *, by: str = "", **how: Any) -> Json:
        """Recall a message that `push` or `push_chatroom` returned. `by` is its sender unless given."""
        content = {
            "conversationType": message["type"],
            "targetId": message["groupId"] or user,
            "messageUId": message["msgId"],
            "sentTime": message["dataTime"],
        }
        sender, group = by or message["fromUserId"], message["groupId"]
        if message["type"] == CHATROOM:
            return await self.push_chatroom(group, sender, content, classname="RC:RcCmd", **how)
        return await self.push(user, sender, content, classname="RC:RcCmd", group=group, **how)

    async def edit(self, user: str, message: Json, text: str, *, via: Via = "notify") -> Json:
        """Change a message's text. Policy: a pull of the mail still gives it as it was first sent."""
        now = self._tick()
        edited = message | {
            "content": json.dumps(json.loads(message["content"]) | {"content": text}, ensure_ascii=False),
            "extStatus": 4,
            "convertExt": json.dumps({"modify": {"time": now}}),
        }
        self._edits[user].append((now, edited))
        if via != "silent":
            await self.publish(user, "s_cmd", "Notify", {"type": 12, "time": now})
        return edited


def _as_message(what: Any) -> tuple[str, Json]:
    if isinstance(what, str):
        return "RC:TxtMsg", {"content": what}
    if isinstance(what, tuple):
        return what
    entries = []
    for author, each in what:
        classname, content = _as_message(each)
        content = content | {"user": {"id": author, "name": author.title()}}
        entries.append(
            {
                "fromUserId": author,
                "targetId": "",
                "timestamp": 1,
                "objectName": classname,
                "content": content,
            }
        )
    summary = {"conversationType": 1, "nameList": [], "summaryList": [], "msgNum": len(entries)}
    return "RC:CombineV2Msg", summary | {"msgList": entries}
