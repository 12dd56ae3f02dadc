import hashlib
import hmac
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest
import trio
from msgspec.structs import replace

from claw.app import Account
from claw.chat.access import Policy
from claw.config.settings import Workflow
from claw.core.keys import ChatKey
from claw.core.link import Ration
from claw.store.database import StoreError
from claw.store.hooks import Hook, HookTask
from claw.triggers import webhooks
from claw.web import deliveries
from tests.fakes.world import FakeLink
from tests.web.rig import TOKEN, eventually, open_rig

SECRET = "the-secret-of-the-hook"
TASK = HookTask(prompt="Look into it", level="read", project=":/p", project_label="default")
HOOK = Hook(name="ci", chat=ChatKey("im", "private", "alice"), since=1, secret=SECRET, task=TASK)


@pytest.fixture
def serving(store):
    """Each use is one run of claw on the same store."""
    store.hooks.add(HOOK)

    @asynccontextmanager
    async def serving(**abilities):
        async def no_obstacle(*_):
            return None

        with patch("claw.chat.turn.triggered.obstacle_for", no_obstacle):
            link = FakeLink(**abilities)
            async with open_rig(store, accounts={"im": Account(link, Policy(("alice",)))}) as rig:
                rig.change(workflow=Workflow(undo=False))
                rig.link = link
                yield rig

    return serving


def runs(store):
    return store.database.scalar("SELECT count(*) FROM messages WHERE state != 'ignored'")


def with_token(secret=SECRET, id=None):
    return {"authorization": f"Bearer {secret}", **({"idempotency-key": id} if id else {})}


def signed(body, id, secret=SECRET):
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"authorization": "", "x-hub-signature-256": f"sha256={signature}", "x-github-delivery": id}


async def deliver(rig, headers, body=b"{}", name="ci"):
    return await rig.http.post(f"/hooks/{name}", content=body, headers=headers)


async def test_a_delivery_runs_at_read_in_a_new_thread_and_its_payload_is_not_stored(store, serving):
    async with serving() as rig:
        for number in 1, 2:
            body = b'{"log": "marker-%d"}' % number
            answer = await deliver(rig, signed(body, f"d{number}") | {"x-github-event": "push"}, body, "CI/")
            assert (answer.status_code, runs(store)) == (202, number)
        await eventually(lambda: len(rig.link.texts()) == 2 and not store.unsent.count("im"))
    assert [(each.workspace.access, each.thread) for each in rig.agent.requests] == [("read", None)] * 2
    assert all(words in rig.agent.prompts[0] for words in ("Look into it", "Event: push", "marker-1"))
    assert "marker" not in "".join(store.database._connection.iterdump())


async def test_a_result_is_held_and_a_chat_that_holds_too_many_takes_no_delivery(store, serving, monkeypatch):
    monkeypatch.setattr("claw.store.rations.MAX_HELD", 1)
    async with serving(ration=Ration(messages=10)) as rig:  # whose user has never written
        assert (await deliver(rig, with_token(id="1"))).status_code == 202
        await eventually(lambda: store.rations.held_by("im") == 1)
        refused = await deliver(rig, with_token(id="2"))
        assert refused.status_code == 503 and "held" in refused.text
    assert runs(store) == 1 and not rig.link.sent


async def test_each_secret_opens_only_its_own_door_and_wrong_ones_cost_nothing(store, serving):
    store.hooks.add(replace(HOOK, name="other", secret="another-secret"))
    async with serving() as rig:
        wrong = [with_token(TOKEN), {"authorization": ""}, with_token("another-secret"), signed(b"else", "d")]
        answers = [await deliver(rig, headers) for headers in wrong * 8]
        answers += [await deliver(rig, each, name="none") for each in (with_token(), signed(b"{}", "d"))]
        assert {answer.status_code for answer in answers} == {401}
        assert len({answer.content for answer in answers}) == 1
        assert (await rig.http.get("/api/chats", headers=with_token())).status_code == 401
        assert (await deliver(rig, with_token() | {"x-github-event": "ping"})).json() == {"result": "skipped"}
        assert not runs(store)
        assert (await deliver(rig, signed(b"{}", "d"))).status_code == 202


async def test_a_repeat_by_id_or_by_signed_body_runs_once_even_at_once_and_after_a_restart(store, serving):
    statuses = []

    async def send(headers, body):
        statuses.append((await deliver(rig, headers, body)).status_code)

    async with serving() as rig, trio.open_nursery() as nursery:
        for number in range(6):
            nursery.start_soon(send, signed(b"same", f"new-{number}"), b"same")
            nursery.start_soon(send, with_token(id="same"), b"%d" % number)
    assert sorted(statuses) == [200] * 10 + [202] * 2 and runs(store) == 2
    store.database.write("DELETE FROM messages")  # as after a week
    async with serving() as rig:
        assert (await deliver(rig, signed(b"same", "next"), b"same")).json() == {"result": "repeated"}
        assert (
            await deliver(rig, signed(b"other", "next"), b"other")
        ).status_code == 202  # the id stayed free
        assert [(await deliver(rig, with_token())).status_code for _ in range(2)] == [202, 202]


@pytest.mark.parametrize("failing_claim", [1, 2], ids=["before it is routed", "after it is routed"])
async def test_a_delivery_that_is_cut_short_runs_once_when_it_comes_again(store, serving, failing_claim):
    real, calls = store.hooks.claim, []

    def claim(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            real(*arguments)
        if len(calls) == failing_claim:
            raise StoreError("The disk is full.")

    async with serving() as rig:
        with patch.object(store.hooks, "claim", claim):
            assert (await deliver(rig, signed(b"{}", "first"))).status_code == 503
    async with serving() as rig:
        for delivery in "second", "first":
            assert (await deliver(rig, signed(b"{}", delivery))).is_success
    assert runs(store) == 1


async def test_a_delivery_past_a_limit_is_told_when_to_come_again_and_then_runs(store, serving, monkeypatch):
    async def refused(words):
        answer = await deliver(rig, signed(b"{}", "d"))
        assert answer.status_code == 429 and words in answer.text
        assert 0 < int(answer.headers["retry-after"]) <= 90_000

    async with serving() as rig:
        rig.change(max_daily_runs=0)
        await refused("maxDailyRuns")
        await refused("maxDailyRuns")
        await eventually(lambda: rig.link.texts())
        rig.change(max_daily_runs=5)
        with patch.object(webhooks.RecentRuns, "take", return_value=12.5):
            await refused("within a minute")
        assert not runs(store) and len(rig.link.texts()) == 1
        assert (await deliver(rig, signed(b"{}", "d"))).status_code == 202


async def test_a_full_queue_is_the_senders_to_retry(store, serving):
    store.hooks.add(replace(HOOK, name="slow", task=replace(TASK, prompt="hang")))
    async with serving() as rig:
        rig.change(max_queued_per_chat=1)
        await deliver(rig, with_token(), name="slow")
        await eventually(lambda: rig.agent.running)
        assert [(await deliver(rig, with_token())).status_code for _ in range(2)] == [202, 429]


async def test_unproven_bodies_have_bounded_room_which_is_given_back(store, serving, monkeypatch):
    monkeypatch.setattr(deliveries, "MAX_HELD", 1000)
    async with serving() as rig:
        assert (await deliver(rig, signed(b"", "d"), bytes(1001))).status_code == 503
        assert (await deliver(rig, with_token("wrong"), bytes(1001))).status_code == 401
        assert (await deliver(rig, with_token(), bytes(webhooks.MAX_BODY + 1))).status_code == 413
        assert (await deliver(rig, signed(bytes(1000), "d"), bytes(1000))).status_code == 202


async def test_a_chat_that_is_gone_gets_nothing_but_a_deleted_web_chat_comes_back(store, serving):
    chats = {
        "revoked": ("im", "private", "bob"),
        "removed": ("x", "private", "bob"),
        "page": ("web", "private", "c1"),
    }
    for name, chat in chats.items():
        store.hooks.add(replace(HOOK, name=name, chat=ChatKey(*chat)))
    async with serving() as rig:
        assert [(await deliver(rig, with_token(), name=name)).status_code for name in chats] == [
            410,
            503,
            202,
        ]
        await eventually(lambda: store.web_chats.before("c1", 10**9, 5))
        assert [entry["role"] for entry in await rig.entries("c1")] == ["bot"]


async def test_a_delivery_for_a_project_that_is_gone_can_come_again(store, serving, tmp_path):
    async with serving() as rig:
        workspace = rig.app.services.settings.workspace
        rig.change(workspace=replace(workspace, folder=tmp_path))
        assert (await deliver(rig, signed(b"{}", "d"))).status_code == 410 and not runs(store)
        rig.change(workspace=workspace)
        assert (await deliver(rig, signed(b"{}", "d"))).status_code == 202
