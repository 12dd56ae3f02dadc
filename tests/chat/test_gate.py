import time

import pytest
import trio
import trio.testing
from msgspec.structs import replace

from claw.chat.access import Policy, Roster, issue_code
from claw.chat.gate import MAX_BOT_TURNS
from claw.chat.strangers import MAX_GUESSES
from claw.core.inbound import AppRequest, Invitation, Unsupported
from claw.core.keys import ChatKey
from claw.core.outbound import Ended, JoinRoom, Receipt
from claw.store.access import CODE_LIFETIME
from claw.texts import Say
from tests.fakes.world import FakeLink, open_world


@pytest.mark.parametrize("allow", [("alice",), ("*",)])
async def test_an_unlisted_bot_gets_no_answer_no_hint_and_no_pairing(allow, autojump_clock):
    async with open_world(allow=allow) as world:
        for text in ("hello", f"/pair {issue_code(world.store, 'im')}", "/help"):
            await world.ask(text, sender="bot", from_bot=True)
        assert not world.link.sent
        assert not world.store.access.is_paired("im", "bot")


async def test_listed_bots_get_a_few_turns_until_an_allowed_person_speaks_there(autojump_clock):
    async with open_world(allow=("alice", "bot0", "bot1")) as world:

        async def turns_for_bots():
            before = len(world.agent.requests)
            for number in range(MAX_BOT_TURNS + 2):
                event = world.event(text="hi", sender=f"bot{number % 2}", from_bot=True)
                await world.push(replace(event, chat=ChatKey("im", "group", "g", str(number))))
                await world.ask("", sender="eve", group="g", addressed=False)
            return len(world.agent.requests) - before

        assert await turns_for_bots() == MAX_BOT_TURNS
        await world.ask("elsewhere")
        assert await turns_for_bots() == 0
        await world.ask("lunch?", group="g", addressed=False)
        assert await turns_for_bots() == MAX_BOT_TURNS


async def test_even_a_listed_bot_can_neither_pair_nor_approve(autojump_clock):
    async with open_world(allow=("bot",)) as world:
        for text in ("/allow", f"/pair {issue_code(world.store, 'im')}"):
            assert await world.ask(text, sender="bot", from_bot=True) == []
        assert await world.ask("hi", sender="bot", from_bot=True) == ["echo: hi"]


async def test_a_bot_that_is_listed_first_is_not_the_owner(autojump_clock):
    async with open_world(allow=("bot", "alice")) as world:
        await world.ask("hi", sender="bot", from_bot=True)
        assert Roster("im", {"im": Policy(("bot", "alice"))}, world.store).owner == "alice"
        assert Roster("im", {"im": Policy(("bot",))}, world.store).owner is None


def let_time_pass(monkeypatch, seconds):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)


async def test_a_stranger_gets_one_hint_an_hour_and_nothing_else(monkeypatch, autojump_clock):
    async with open_world() as world:
        await world.tell("hi", sender="eve", group="g", wants_receipt=True)
        await world.tell(f"/pair {issue_code(world.store, 'im')}", sender="eve", group="g")
        await world.push(world.event(AppRequest, sender="eve", action="status"))
        await world.push(world.event(Invitation, sender="eve", room="r"))
        await trio.sleep(1)
        assert not world.link.sent
        assert await world.ask("你好", sender="eve") == [Say.STRANGER.text("zh", account="im")]
        assert await world.ask("/status", sender="eve") == []
        let_time_pass(monkeypatch, 3601)
        assert await world.ask("who are you?", sender="eve") == [Say.STRANGER.text("en", account="im")]
        assert not world.agent.requests


async def test_a_stranger_cannot_stop_a_group_turn(autojump_clock):
    async with open_world() as world:
        await world.tell("sleep 5", group="g")
        assert await world.ask("/stop", sender="eve", group="g", wait=10) == ["echo: sleep 5"]


async def test_a_code_works_once_and_earlier_words_stay_unrun(autojump_clock):
    async with open_world() as world:
        early = await world.tell("rm everything", sender="carol")
        await trio.sleep(1)
        code = issue_code(world.store, "im")
        sloppy = code.lower().replace("-", "\u3000")
        assert await world.ask(f"／PAIR {sloppy}", sender="carol") == [Say.PAIRED.text("en")]
        await world.push(early)
        assert await world.ask("hi", sender="carol") == ["echo: hi"]
        assert await world.ask(f"/pair {code}", sender="eve") == [Say.WRONG_CODE.text("en", account="im")]


async def test_codes_expire_and_belong_to_one_account(monkeypatch, autojump_clock):
    async with open_world() as world:
        foreign, old = issue_code(world.store, "other"), issue_code(world.store, "im")
        assert await world.ask(f"/pair {foreign}", sender="eve") == [Say.WRONG_CODE.text("en", account="im")]
        let_time_pass(monkeypatch, CODE_LIFETIME + 1)
        assert await world.ask(f"/pair {old}", sender="eve") == [Say.WRONG_CODE.text("en", account="im")]


async def test_guesses_are_limited_until_a_fresh_code(autojump_clock):
    async with open_world() as world:
        code = issue_code(world.store, "im")
        for _ in range(MAX_GUESSES):
            last = await world.ask("/pair AAAA", sender="eve")
        assert last == [Say.NO_MORE_GUESSES.text("en", account="im")]
        assert await world.ask(f"/pair {code}", sender="eve") == []
        assert await world.ask(f"/pair {issue_code(world.store, 'im')}", sender="eve") == [
            Say.PAIRED.text("en")
        ]


async def test_revoking_also_covers_what_is_queued(autojump_clock):
    async with open_world() as world:
        world.store.access.pair("im", "carol")
        await world.ask("sleep 5", sender="carol")
        await world.ask("later", sender="carol")
        world.store.access.revoke("im", "carol")
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 5"]
        assert world.link.texts()[-1] == Say.REVOKED.text("en")


async def test_a_star_admits_everyone(autojump_clock):
    async with open_world(allow=["*"]) as world:
        assert await world.ask("hi", sender="anyone") == ["echo: hi"]


async def test_a_group_is_answered_only_when_addressed_and_with_a_quote(autojump_clock):
    async with open_world() as world:
        assert await world.ask("chatter", group="g", addressed=False) == []
        asked = await world.tell("hi", group="g", wants_receipt=True)
        await trio.sleep(1)
        items = [item for _, item in world.link.sent]
        assert Receipt(asked.ref) in items and items[-1].reply_to == asked.ref


async def test_the_coordinator_may_invite_but_not_prompt(autojump_clock):
    async with open_world() as world:
        await world.push(world.event(Invitation, sender="system", room="r"))
        await world.ask("do this", sender="system")
        assert [item for _, item in world.link.sent] == [JoinRoom("r")]


async def test_an_unreadable_message_gets_a_reply(autojump_clock):
    async with open_world() as world:
        await world.push(world.event(Unsupported))
        await trio.sleep(1)
        assert world.link.texts() == [Say.UNSUPPORTED.text("en")]


async def test_a_code_that_was_shown_in_a_group_admits_nobody(autojump_clock):
    async with open_world() as world:
        code = issue_code(world.store, "im")
        await world.tell(f"/pair {code}", sender="carol", group="g", addressed=False)
        assert await world.ask(f"/pair {code}", sender="eve") == [Say.WRONG_CODE.text("en", account="im")]


async def test_a_stranger_cannot_use_up_the_id_of_another_persons_message(autojump_clock):
    async with open_world() as world:
        real = world.event(text="hi", group="g")
        await world.push(replace(real, ref=replace(real.ref, sender="eve")))
        await world.push(real)
        await world.push(real)
        await trio.sleep(1)
        assert world.agent.prompts == ["hi"]


async def test_the_owner_needs_no_pairing_but_the_services_switches_bar_anyone(autojump_clock):
    async with open_world(allow=(), owner="olga") as world:
        assert await world.ask("hi", sender="olga") == ["echo: hi"]
        assert await world.ask("hi", sender="olga", barred=True) == []


async def test_a_barred_voice_note_still_closes_its_preview(autojump_clock):
    async with open_world(link=FakeLink(preview_every=1)) as world:
        note = replace(world.event(Unsupported), barred=True)
        await world.push(note)
        await trio.sleep(1)
    assert [item for _, item in world.link.sent] == [Ended(note.ref, "refused")]


async def test_only_the_coordinator_relays_and_never_a_command_or_for_a_stranger(autojump_clock):
    async with open_world() as world:
        forged = await world.tell("/help", group="g", relayed_by="eve")
        await world.ask("hi", group="g", sender="eve", relayed_by="system")
        assert not world.agent.prompts
        await world.push(replace(forged, relayed_by="system"))
        await trio.sleep(1)
        assert world.agent.prompts == ["/help"]
