"""Where two features meet."""

import pytest
import trio

from claw.app import Account
from claw.app.health import health, report
from claw.chat.access import Policy
from claw.chat.gate import MAX_BOT_TURNS
from claw.cli.status import describe
from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN, Failure
from claw.store.database import RETRY_EVERY, StoreError
from claw.texts import Say, failure_text
from tests.chat.table import ROUND, START, kept, open_table, says
from tests.chat.test_failing_store import read_only
from tests.fakes.world import FakeAgent, FakeLink, memory_store, open_world


def fail_at_first(monkeypatch, owner, name, times):
    real, failures = getattr(owner, name), iter(range(times))

    def failing(*arguments):
        if next(failures, None) is not None:
            raise StoreError("full")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


async def test_an_account_that_is_added_late_recovers_from_a_crash_too(tmp_path, autojump_clock):
    store, left, link = memory_store(), memory_store(), FakeLink()
    async with open_table(tmp_path, store=store, account="late") as world:
        await world.ask(START, wait=15)
        store.questions.add(ChatKey("late", "private", "bob"), "q1")
        store.database._connection.backup(left.database._connection)
    async with open_table(tmp_path, store=left) as world:
        await trio.sleep(1)
        world.app.add("late", Account(link, Policy(("alice", "bob"))))
        await trio.sleep(1)
        assert link.texts("alice")[-1] == Say.TABLE_CUT_SHORT.english and kept(left) == [0, 0]
        assert link.texts("bob")[0].endswith(Say.OUTCOME_RESTARTED.english)


async def test_words_for_a_table_whose_checkpoint_waited_for_the_store_are_heard(tmp_path, autojump_clock):
    async with open_table(tmp_path) as world:
        await world.ask(START, wait=ROUND - 5)
        read_only(world.store)
        await trio.sleep(6)
        read_only(world.store, False)
        assert Say.TABLE_NOTED.english in await says(world, "mind Windows", RETRY_EVERY)
        await world.ask("/continue", wait=ROUND)
        assert "mind Windows" in world.agent.prompts[-1]


async def test_a_failed_write_does_not_use_up_the_notice_of_expiry(monkeypatch, autojump_clock):
    async with open_world() as world:
        fail_at_first(monkeypatch, world.app.outboxes["im"], "post", 1)
        await world.ask("too late", age=10**6)
        assert world.states() == {"m1": "expired"}
        assert len([text for text in world.link.texts() if text != Say.CANNOT_RECORD.english]) == 1


async def test_failed_writes_do_not_use_up_a_bots_turns(monkeypatch, autojump_clock):
    async with open_world(allow=("alice", "bot")) as world:
        fail_at_first(monkeypatch, world.store.chats, "set_language", MAX_BOT_TURNS)
        await world.ask("hello", sender="bot", from_bot=True)
        assert world.agent.prompts == ["hello"]


async def test_a_steer_that_had_to_queue_counts_as_waiting(autojump_clock):
    async with open_world() as world:
        await world.ask("hang")
        await world.ask("/steer more")
        assert world.states() == {"m1": "running", "m2": "queued"}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_signing_in_names_a_codex_that_is_off_the_path(language):
    assert "`'/a b/codex' login`" in failure_text(Failure.SIGNED_OUT, BUILTIN, language, "/a b/codex")
    assert "`codex login`" in failure_text(Failure.SIGNED_OUT, BUILTIN, language)


async def test_status_shows_a_profiles_trouble_but_only_the_main_agents_degrades(autojump_clock):
    async with open_world() as world:
        await trio.sleep(1)
        claude = world.app.pool.agents.by_name["claude"] = FakeAgent()
        claude.trouble = Failure.SIGNED_OUT
        found = report(world.app)
        shown = describe({"state": "running", "pid": 1, "problems": found.problems, **found.details})
        assert not found.problems and "Agent builtin: healthy" in shown
        assert "Agent claude: not healthy" in shown and "signed out" in shown
        assert "未登录" in health(world.app)["agents"]["claude"]["trouble"]["zh"]
        world.agent.trouble = Failure.NOT_INSTALLED
        assert report(world.app).problems == (f"builtin: {Say.NOT_INSTALLED.english}",)
