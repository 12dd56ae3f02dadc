"""Runs inside the soak's claw, and reports what claw had in hand at each moment.

It decides nothing. It watches the bytes on the agents' pipes, the event loop, the store's transactions and
the links' sends, and prints an `Event` for each step. Printing survives both a kill and a full disk.
"""

import json
import os
import time
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec.structs import replace

from claw.agents.acp.server import AcpServer
from claw.agents.codex.server import AppServer
from claw.chat.router import Router
from claw.core.outbound import File, Question, Text
from claw.delivery.durable import DurableQueue
from claw.delivery.outbox import Outbox
from claw.store.database import Database, StoreError
from claw.store.messages import Messages
from claw.store.pending_writes import PendingWrites
from claw.store.unsent import Unsent
from tests.soak import labels

PREFIX = "tap: "


class Event(NamedTuple):
    """One step. Its `subject` is a prompt's tag, a `labels.send_key`, or for "heard" a message's plain id.

    heard      a link has handed the message to the router
    asked      claw has written the prompt to the process `agent`
    sending    a link is sending it
    failed     that send has ended with no confirmation
    received   claw has read the line that completes the answer, or a link has its send confirmed
    refused    the store has refused to note that
    waited     before it tried to note that, the event loop went to sleep
    saved      the store has committed the answer, or has deleted what was sent
    forced     claw is killing the process `agent`, since it did not stop; the subject is the agent's name
    """

    what: str
    subject: str
    at: float
    claw: int  # a process id
    agent: int = 0


def events_in(output):
    """The events among whole lines of claw's output."""
    return [Event(*json.loads(line.partition(PREFIX)[2])) for line in output.splitlines() if PREFIX in line]


def report(what, subject, agent=0):
    os.write(1, f"{PREFIX}{json.dumps(Event(what, subject, time.time(), os.getpid(), agent))}\n".encode())


def wrap(owner, name):
    """Put the decorated function in the place of a method. It gets the original as its first argument."""

    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *args, **named: wrapper(original, *args, **named)))

    return install


class AgentTraffic:
    """Finds the prompts and the finished answers in one agent's bytes. It shares no code with claw.

    An answer is finished once its last words are followed by the line that ends the turn. Until then the
    agent may add to it or take it back.
    """

    def __init__(self):
        self._partial = b""
        self._threads = {}  # by the id of the ACP request that runs a turn there
        self._answers = {}  # by thread: the tag of the last words that came

    def written(self, line):
        """The tag, if the line is a prompt."""
        if not (tag := labels.TAG.search(line.decode())):
            return None
        message = json.loads(line)
        if message.get("method") == "session/prompt":
            self._threads[message["id"]] = message["params"]["sessionId"]
        elif message.get("method") != "turn/start" and message.get("type") != "user":
            return None
        return tag[0]

    def read(self, chunk):
        """The tags of the answers that these bytes finish."""
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        return list(filter(None, (self._take(line.decode()) for line in lines if line.startswith(b"{"))))

    def _take(self, line):
        message = json.loads(line)
        params = message.get("params") or {}
        thread = params.get("threadId") or params.get("sessionId") or message.get("session_id")
        if words := labels.LAST_WORDS.search(line):
            self._answers[thread] = words[1]
        match message:
            case {"method": "turn/completed", "params": {"turn": {"status": status}}}:  # Codex
                is_good = status == "completed"
            case {"type": "result", "is_error": is_error}:  # Claude Code
                is_good = not is_error
            case {"id": request, "result": {"stopReason": reason}}:  # ACP
                thread, is_good = self._threads.pop(request, None), reason == "end_turn"
            case _:
                return None
        tag = self._answers.pop(thread, None)
        return tag if is_good else None


class Tap(trio.abc.Instrument):
    """Follows each answer and each confirmation from its arrival to its commit, and labels the replies."""

    def __init__(self):
        self._tags = {}  # by account and message id
        self._chats = {}  # by tag
        self._in_hand = set()  # the subjects that were received since the event loop last slept
        self._rows = {}  # by task: the number of the stored row that it is sending
        self._confirmed = {}  # by the number of a row that is yet to be deleted: its keys
        self._ended = {}  # in the open transaction, by chat and message id: the ending
        self._unlabelled = {}  # likewise, but only those that no reply has listed yet

    def install(self):
        wrap(trio.lowlevel, "open_process")(self._open_process)
        wrap(AppServer, "kill")(partial(self._kill, "codex"))
        wrap(AcpServer, "kill")(partial(self._kill, "opencode"))
        wrap(Router, "route")(self._route)
        wrap(Database, "_transaction")(self._transaction)
        wrap(Messages, "mark")(self._mark)
        wrap(Messages, "end_parts")(self._end_parts)
        wrap(PendingWrites, "save")(self._save)
        wrap(Outbox, "post")(self._post)
        wrap(DurableQueue, "advance")(self._advance)
        wrap(Outbox, "_hand_over")(self._hand_over)
        wrap(Unsent, "remove")(self._remove)

    def before_io_wait(self, timeout):
        if timeout > 0:
            for subject in list(self._in_hand):
                self._settle("waited", subject)

    def _receive(self, subject):
        trio.lowlevel.add_instrument(self)  # adding it again does nothing
        self._in_hand.add(subject)
        report("received", subject)

    def _settle(self, what, subject):
        self._in_hand.discard(subject)
        report(what, subject)

    # An answer's way: from the agent's pipe to the commit that ends its message.

    async def _open_process(self, open_process, *args, **named):
        process, traffic = await open_process(*args, **named), AgentTraffic()
        if process.stdin and process.stdout:
            wrap(process.stdin, "send_all")(partial(self._write, traffic, process.pid))
            wrap(process.stdout, "receive_some")(partial(self._read, traffic))
        return process

    async def _write(self, traffic, agent, send_all, line):
        if tag := traffic.written(line):
            report("asked", tag, agent)
        await send_all(line)

    async def _read(self, traffic, receive_some, *args):
        for tag in traffic.read(chunk := await receive_some(*args)):
            self._receive(tag)
        return chunk

    async def _kill(self, agent, kill, server):
        report("forced", agent, server.child._process.pid)
        await kill(server)

    async def _route(self, route, router, event):
        report("heard", labels.plain_id(event.ref.id))
        if tag := labels.TAG.search(getattr(event, "text", "")):
            self._tags[event.chat.account, event.ref.id], self._chats[tag[0]] = tag[0], event.chat
        await route(router, event)

    @contextmanager
    def _transaction(self, transaction, database):
        self._ended, self._unlabelled = {}, {}
        with transaction(database):
            yield
        for chat, message in self._ended:
            if tag := self._tags.get((chat.account, message)):
                self._settle("saved", tag)

    def _mark(self, mark, messages, chat, ref, state):
        if (moved := mark(messages, chat, ref, state)) and state not in ("queued", "running", "ignored"):
            self._ended[chat, ref.id] = self._unlabelled[chat, ref.id] = state
        return moved

    def _end_parts(self, end_parts, messages, chat, task, ending):
        for part in messages.parts(chat, task):
            if messages.find(chat.account, part.ref.id).state == "queued":
                self._ended[chat, part.ref.id] = self._unlabelled[chat, part.ref.id] = ending
        end_parts(messages, chat, task, ending)

    def _save(self, save, pending, chat, *args, **named):
        save(pending, chat, *args, **named)
        if pending._writes.get(chat):
            for tag in [tag for tag in self._in_hand if self._chats.get(tag) == chat]:
                self._settle("refused", tag)

    def _post(self, post, outbox, chat, item, *args, **named):
        if isinstance(item, Text | Question) and (
            ended := [key for key in self._unlabelled if key[0] == chat]
        ):
            label = labels.label({key[1]: self._unlabelled.pop(key) for key in ended})
            item = replace(item, markdown=f"{label}\n\n{item.markdown}")
        return post(outbox, chat, item, *args, **named)

    # A confirmation's way: from the link to the commit that deletes what was sent.

    async def _advance(self, advance, queue, chat, row, send):
        self._rows[task := trio.lowlevel.current_task()] = row.number
        try:
            await advance(queue, chat, row, send)
        finally:
            del self._rows[task]

    async def _hand_over(self, hand_over, outbox, chat, item):
        if not (keys := list(filter(None, _keys_of(item)))):
            return await hand_over(outbox, chat, item)
        for key in keys:
            report("sending", key)
        try:
            rest = await hand_over(outbox, chat, item)
        except BaseException:
            for key in keys:
                report("failed", key)
            raise
        for key in keys:
            self._receive(key)
        self._confirmed[self._rows[trio.lowlevel.current_task()]] = keys
        return rest

    def _remove(self, remove, unsent, row):
        try:
            remove(unsent, row)
        except StoreError:
            for key in self._confirmed.get(row.number, ()):
                self._settle("refused", key)
            raise
        for key in self._confirmed.pop(row.number, ()):
            self._settle("saved", key)


def _keys_of(item):
    if isinstance(item, File) and Path(item.path).exists():
        return [labels.send_key(Path(item.path).read_bytes())]
    return map(labels.send_key, labels.joined_in(item.markdown)) if isinstance(item, Text | Question) else []
