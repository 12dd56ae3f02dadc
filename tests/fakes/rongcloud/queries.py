"""The answer to each QUERY topic."""

from __future__ import annotations

from tests.fakes.rongcloud.frames import (
    QUERIES,
)
from tests.fakes.rongcloud.http import STORES, Http
from tests.fakes.rongcloud.protobuf import Json
from tests.fakes.rongcloud.state import Room


class Queries(Http):
    """The answers to a client's query frames."""

    def _on_query(self, user: str, topic: str, target: str, ask: Json) -> tuple[int, Json]:
        now = self._tick()
        if topic == "pullMsg":
            # Policy: a zero cursor replays delivered mail too (status bit 2), unless openHistoryMsg is 0.
            skip_seen = not ask["syncTime"] and self.navi.get("openHistoryMsg") == 0
            due = [
                m
                for m in self._mail[user]
                if (
                    ask.get("isPullSend") and m["dataTime"] > ask.get("sendBoxSyncTime", 0)
                    if m.get("direction") == 1
                    else m["dataTime"] > ask["syncTime"]
                )
                and not (skip_seen and (user, m["msgId"]) in self._delivered)
            ]
            page, done = due[: self.page_size], len(due) <= self.page_size
            if not ask["syncTime"]:
                page = [
                    {**m, "status": m["status"] | 2 * ((user, m["msgId"]) in self._delivered)} for m in page
                ]
            self._delivered.update((user, m["msgId"]) for m in page)
            cursor = max(ask["syncTime"], now if done else page[-1]["dataTime"])
            return 0, {"list": page, "syncTime": cursor, "finished": done}
        if topic in ("joinChrm", "joinChrmR"):
            if topic == "joinChrmR" and target not in self.rooms:
                return 23410, {}
            (members := self.rooms.setdefault(target, Room()).members).add(user)
            return 0, {"nothing": 1, "joinTime": now, "createTime": now, "memberCount": len(members)}
        if topic in ("chrmPull", "exitChrm"):
            if user not in (room := self.rooms.get(target, Room())).members:
                return 23406, {}
            if topic == "exitChrm":
                room.members.discard(user)
                return 0, {}
            if not ask["syncTime"]:
                return 0, {
                    "list": [] if ask["count"] < 0 else room.log[-(ask["count"] or 10) :],
                    "syncTime": now,
                }
            return 0, {
                "syncTime": now,
                "list": [
                    m
                    for m in room.log
                    if m["dataTime"] > ask["syncTime"] and (self.chatroom_echo or m["fromUserId"] != user)
                ],
            }
        if topic == "qnTkn":
            return 0, {**self._grant(), "deadline": now // 1000 + 3600}
        if topic in (url_topic for url_topic, _ in STORES.values()):
            if self._url_topics.get(ask["key"]) != topic:
                self.violations.append(f"{topic} asked for a file that is not in its store")
            return 0, {"downloadUrl": f"{self.navi_url}/files/{ask['key']}"}
        if topic == "pullEventChange":
            return 0, {"syncTime": now, "hasNext": False}
        if topic in ("pullUS", "pullSeAtts"):
            return 0, {"version": ask["time"]}
        if topic == "pullModifyMsg":
            return self.edits_status, {} if self.edits_status else self._edits_after(user, ask, now)
        if topic == "pullKV":
            return 23426, {}  # chatroom attributes are switched off
        if topic not in QUERIES:
            self.violations.append(f"unknown QUERY topic {topic}")
            return 20606, {}
        return 0, {}

    def _edits_after(self, user: str, ask: Json, now: int) -> Json:
        due = [(time, down) for time, down in self._edits[user] if time > ask["pullVersion"]]
        page, done = due[: self.page_size], len(due) <= self.page_size
        return {
            "list": [{"modifyType": 1, "msg": down} for _, down in page if 1 in ask["modifyType"]],
            "nextVersion": max(ask["pullVersion"], now if done else page[-1][0]),
            "finished": done,
        }
