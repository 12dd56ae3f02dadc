"""The threads that Codex has saved, whichever program began them."""

from os.path import realpath
from pathlib import Path

from claw.agents.codex import failures, wire
from claw.agents.rpc import Rpc, RpcError
from claw.core.turns import Failure, ThreadFacts

PAGE = 50  # threads
MAX_PAGES = 20
ENOUGH = 50  # threads; more than a chat lists, so that one that was listed a while ago is still found
BEGUN_BY_PEOPLE = ("cli", "vscode", "exec", "appServer")  # the other kinds are sub-agents


async def describe_thread(rpc: Rpc, name: str) -> ThreadFacts | None:
    thread = await _read(rpc, name)
    return _facts(thread) if thread else None


async def recent_threads(rpc: Rpc, folder: Path) -> list[ThreadFacts]:
    query = _query(folder)
    found: list[ThreadFacts] = []
    cursor = None
    for _ in range(MAX_PAGES):
        try:
            page = await rpc.call("thread/list", {**query, "cursor": cursor}, wire.ThreadPage)
        except RpcError as refusal:
            raise failures.from_refusal(refusal) from refusal
        found += [_facts(thread) for thread in page.data if await _is_listed(rpc, thread)]
        if (cursor := page.next_cursor) is None or len(found) >= ENOUGH:
            break
    return found


async def _is_listed(rpc: Rpc, thread: wire.StoredThread) -> bool:
    """`thread/list` leaves every `threadSource` empty, so claw's own threads are read one by one."""
    whole = await _read(rpc, thread.id) if thread.originator in (wire.CLIENT, None) else thread
    return whole is not None and whole.thread_source != wire.UNLISTED


async def _read(rpc: Rpc, name: str) -> wire.StoredThread | None:
    try:
        return (await rpc.call("thread/read", {"threadId": name}, wire.ReadReply)).thread
    except RpcError as refusal:
        if (error := failures.from_refusal(refusal)).failure is Failure.THREAD_GONE:
            return None
        raise error from refusal


def _query(folder: Path) -> dict[str, object]:
    return {
        "cwd": [str(folder), realpath(folder)],  # a terminal's Codex notes the real one
        "sourceKinds": BEGUN_BY_PEOPLE,
        "modelProviders": [],  # any
        "sortKey": "updated_at",
        "limit": PAGE,
    }


def _facts(thread: wire.StoredThread) -> ThreadFacts:
    return ThreadFacts(thread.id, Path(thread.cwd), thread.name or thread.preview, thread.updated_at)
