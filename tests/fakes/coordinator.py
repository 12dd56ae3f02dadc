"""The classic service's side of a discussion, scripted by a test, over the fake RongCloud.

    coordinator = Coordinator(im)
    discussion = coordinator.discussion("d1", host="h", members=["a", "b"])
    turn = await discussion.assign("a", "Say something")
    assert (await turn.end())["content"]

It imports nothing of claw, so the two cannot share a mistake. Every frame that it reads is checked.
"""

import base64
import hashlib
import itertools
import json
import time

TIMEOUT = 40  # seconds; only a failing test waits this long
MAX_FRAME_BYTES, SLICE_BYTES = 9000, 5700
IDENTITY = ("discussionId", "chatroomId", "requestId", "stateVersion", "round")
COMMON_KEYS = {"msg_type", "protocolVersion", "timestamp", "idempotencyKey", *IDENTITY}
CHUNK = "discussion_wire_chunk"
DELTA, COMPLETED = "discussion_contribution_delta", "discussion_contribution_completed"
DECISION, UPDATE, ERROR = "discussion_host_decision", "discussion_artifact_update", "discussion_node_error"
OWN_KEYS = {
    DELTA: {"assignmentId", "content", "seq"},
    COMPLETED: {"assignmentId", "content"},
    UPDATE: {"artifactType", "title", "operation", "content", "baseVersion", "isFinal"},
    ERROR: {"category", "message"},
}


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def now():
    return int(time.time() * 1000)


def body(frame):
    """A reply without its envelope."""
    return {key: value for key, value in frame.items() if key not in COMMON_KEYS}


class Coordinator:
    """The service's account, which leads discussions."""

    def __init__(self, im, user="system"):
        self.im, self.user = im, user
        self._ids = itertools.count(1)

    def new_id(self, prefix):
        return f"{prefix}-{next(self._ids)}"

    def discussion(self, name, *, host, members, topic="怎样迁移数据库"):
        return Discussion(self, name, host, members, topic)

    async def send(self, node, frame):
        """Send a frame whole, or in chunks from last to first. Returns the IM's messages."""
        payload = compact(frame)
        parts = [frame] if len(payload) <= MAX_FRAME_BYTES else _chunks(payload, frame["discussionId"])[::-1]
        return [
            await self.im.push(node, self.user, compact(part).decode(), classname="command") for part in parts
        ]

    def heard(self, node):
        """The frames that `node` has sent here, in order, with chunks put together."""
        frames, slices = [], {}
        for sent in self.im.sent:
            if (sent.user, sent.target, sent.status) != (node, self.user, 0) or "Read" in sent.classname:
                continue
            assert sent.classname == "command", sent
            assert len(sent.body["content"].encode()) <= MAX_FRAME_BYTES
            frame = sent.content
            if frame["msg_type"] != CHUNK:
                frames.append(frame)
                continue
            held = slices.setdefault(frame["messageId"], {})
            held[frame["chunkIndex"]] = frame
            if len(held) == frame["chunkCount"]:
                chunks = [held[index] for index in sorted(held)]
                payload = b"".join(base64.b64decode(chunk["data"]) for chunk in chunks)
                frames.append(json.loads(payload))
                assert chunks == _chunks(payload, frames[-1].get("discussionId"))
        return frames

    async def catalog(self, node):
        request = {"protocolVersion": 2, "requestId": self.new_id("catalog"), "timestamp": now()}
        await self.send(node, {"msg_type": "discussion_model_catalog_request", **request})
        return await self._answer(node, "requestId", request["requestId"])

    async def recommend_roles(self, node, topic, max_roles):
        request = {
            "msg_type": "discussion_role_recommendation_request",
            "request_id": self.new_id("roles"),
            "topic": topic,
            "goal": "",
            "max_roles": max_roles,
            "recommendation_prompt": "",
            "config_version": 0,
        }
        await self.send(node, request)
        return await self._answer(node, "request_id", request["request_id"])

    async def _answer(self, node, key, value):
        return await self.im.until(
            lambda: next((frame for frame in self.heard(node) if frame.get(key) == value), None), TIMEOUT
        )


class Discussion:
    """One discussion's state. A member's id is its node's id."""

    def __init__(self, coordinator, name, host, members, topic):
        self.coordinator, self.host, self.members, self.topic = coordinator, host, members, topic
        self.id, self.room = name, f"room-{name}"
        self.version, self.round = 0, 1
        self.contributions, self.summaries, self.interjections = [], [], []

    async def invite(self):
        im, seated = self.coordinator.im, {self.host, *self.members}
        for node in sorted(seated):
            await self.coordinator.send(node, {"msg_type": "chatroom_invite", "chatroom_id": self.room})
        await im.until(lambda: self.room in im.rooms and im.rooms[self.room].members == seated, TIMEOUT)

    async def assign(self, node, task, **more):
        """A moderated assignment, unless `more` says otherwise."""
        fields = {"assignmentId": self.coordinator.new_id("assignment"), "targetId": node, "task": task}
        return await self._start(node, "discussion_assignment", **{**fields, **more})

    async def ask_to_speak(self, node, task, *, model=None, attempt=1):
        """A roundtable assignment."""
        return await self.assign(
            node,
            task,
            **self._roundtable(),
            model=model,
            role={"roleName": "评审", "roleInstructions": "直说风险"},
            speakingOrder=self.members.index(node),
            roundFocus="",
            attempt=attempt,
        )

    async def ask_host(self, *allowed, **more):
        """A moderated host turn, unless `more` says otherwise."""
        return await self._start(
            self.host,
            "discussion_host_turn",
            roles={node: self._role(node) for node in [self.host, *self.members]},
            allowedDecisions=allowed,
            remainingRounds=3,
            eventSummary="",
            currentArtifact=None,
            hostPrompt="保持中立",
            configVersion=1,
            **more,
        )

    async def ask_for_checkpoint(self):
        return await self.ask_host("checkpoint", phase="round_summary", **self._roundtable())

    async def ask_for_minutes(self):
        return await self.ask_host("finish", "fail", phase="final_synthesis", **self._roundtable())

    async def cancel(self, node):
        await self.coordinator.send(node, {**self._envelope("discussion_cancel"), "reason": "user finished"})

    def _role(self, node):
        return {
            "memberId": node,
            "nodeId": node,
            "nickname": "",
            "roleName": "主持" if node == self.host else "评审",
            "roleInstructions": "",
            "capabilities": ["discussion_host" if node == self.host else "discussion_participant"],
            "isHost": node == self.host,
        }

    def _roundtable(self):
        return {
            "mode": "roundtable",
            "priorContributions": self.contributions,
            "roundSummaries": self.summaries,
            "userInterjections": self.interjections,
        }

    def _envelope(self, kind):
        self.version += 1
        identity = (self.id, self.room, self.coordinator.new_id("request"), self.version, self.round)
        return {
            "msg_type": kind,
            "protocolVersion": 2,
            **dict(zip(IDENTITY, identity, strict=True)),
            "timestamp": now(),
        }

    async def _start(self, node, kind, **fields):
        request = {**self._envelope(kind), "topic": self.topic, "goal": "", **fields}
        return PendingRequest(self, node, request, await self.coordinator.send(node, request))


class PendingRequest:
    """One request, and what its node has answered."""

    def __init__(self, discussion, node, request, messages):
        self.node, self.request, self.messages = node, request, messages
        self.artifact = b""  # the pieces acknowledged so far
        self._discussion, self._coordinator = discussion, discussion.coordinator
        self._acknowledged = 0

    def frames(self, *kinds):
        heard = self._coordinator.heard(self.node)
        frames = [frame for frame in heard if frame.get("requestId") == self.request["requestId"]]
        self._check(frames)
        return [frame for frame in frames if not kinds or frame["msg_type"] in kinds]

    async def until(self, probe):
        return await self._coordinator.im.until(probe, TIMEOUT)

    async def end(self):
        """Acknowledge each piece of an artifact, and return the last frame without its envelope."""
        while True:
            await self.until(lambda: self._ended() or self.frames(UPDATE)[self._acknowledged :])
            if self._ended():
                break
            (piece,) = self.frames(UPDATE)[self._acknowledged :]  # one in flight at a time
            await self._acknowledge(piece)
        (last,) = self._ended()
        self._record(last)
        return body(last)

    def _ended(self):
        return self.frames(COMPLETED, DECISION, ERROR)

    async def _acknowledge(self, piece):
        assert piece["operation"] == ("append" if self._acknowledged else "replace")
        assert piece["baseVersion"] == self._acknowledged
        self.artifact += piece["content"].encode()
        self._acknowledged += 1
        ack = {
            "msg_type": "discussion_artifact_ack",
            "protocolVersion": 2,
            **{key: piece[key] for key in IDENTITY},
            "timestamp": now(),
            "updateId": piece["idempotencyKey"],
            "idempotencyKey": piece["idempotencyKey"],
            "artifactId": "minutes",
            "artifactVersion": self._acknowledged,
        }
        await self._coordinator.send(self.node, ack)

    def _record(self, last):
        if last["msg_type"] == COMPLETED:
            entry = {"memberId": self.node, "content": last["content"], "round": last["round"]}
            self._discussion.contributions.append(entry)
        elif last.get("decision") == "checkpoint":
            self._discussion.summaries.append({"round": last["round"], **body(last)})
        elif last.get("decision") == "finish":
            finals = [piece["isFinal"] for piece in self.frames(UPDATE)]
            assert finals == [False] * (self._acknowledged - 1) + [True]

    def _check(self, frames):
        deltas, pieces = itertools.count(), itertools.count()
        for frame in frames:
            kind = frame["msg_type"]
            assert kind in (DELTA, UPDATE) or frame is frames[-1], "a frame followed the last one"
            assert frame["protocolVersion"] == 2 and frame["timestamp"] >= self.request["timestamp"]
            assert [frame[key] for key in IDENTITY] == [self.request[key] for key in IDENTITY]
            assert frame.get("assignmentId") == self.request.get("assignmentId")
            if kind != DECISION:
                assert body(frame).keys() == OWN_KEYS[kind] | self.request.keys() & {"assignmentId"}
            suffix = frame.get("category", "")
            if kind == DELTA:
                assert frame["seq"] == next(deltas) and frame["content"].strip()
                suffix = str(frame["seq"])
            elif kind == UPDATE:
                suffix = f"piece-{next(pieces)}"
            identity = {key: frame[key] for key in IDENTITY if key != "chatroomId"}
            keyed = compact({"kind": kind, "senderId": self.node, **identity, "suffix": suffix})
            assert frame["idempotencyKey"] == hashlib.sha256(keyed).hexdigest()


def _chunks(payload, discussion_id):
    digest = hashlib.sha256(payload).hexdigest()
    starts = range(0, len(payload), SLICE_BYTES)
    return [
        {
            "msg_type": CHUNK,
            "protocolVersion": 2,
            "messageId": f"wire_{digest}",
            "sha256": digest,
            "chunkIndex": index,
            "chunkCount": len(starts),
            **({"discussionId": discussion_id} if discussion_id else {}),
            "data": base64.b64encode(payload[start : start + SLICE_BYTES]).decode(),
        }
        for index, start in enumerate(starts)
    ]
