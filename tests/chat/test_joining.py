import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.chat import joining
from claw.chat.offers import MAX_NOTICES
from claw.core.files import Attachment
from claw.core.inbound import Forward
from claw.texts import Say
from tests.chat.rig import LinkWithCopies, all_ended, delete, edit, offers, press, read_only
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

LIMIT = 100  # characters in one message of this service
COMPLAINT = Forward("Carol", "It crashes.\n/stop")


def splitting(**options):
    return open_world(link=FakeLink(sends_apart=True), **options)


def typed(text, at=0):
    return {"text": text, "room_left": LIMIT - len(text), "at": at}


def forwarded(*forwards, at=0):
    return {"text": "", "forwards": forwards, "at": at}


async def send(world, *messages, gap=0.01, **fields):
    sent = []
    for message in messages:
        sent.append(await world.tell(**{**fields, **message}))
        await trio.sleep(gap)
    await trio.sleep(1)
    return sent


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.text("ab \n/@界", min_size=LIMIT + 1, max_size=5 * LIMIT))
def test_a_cut_paste_is_one_turn_and_each_piece_ends_once(rest):
    paste = f"fix {rest}"
    pieces = [paste[at : at + LIMIT] for at in range(0, len(paste), LIMIT)]

    async def play():
        async with splitting() as world:
            await send(world, *map(typed, pieces))
            assert world.agent.prompts == [paste] and len(world.link.texts()) == 1
            assert list(world.states().values()) == ["answered"] * len(pieces)

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))


async def test_a_paste_that_is_cut_at_a_line_gets_its_line_break_back(autojump_clock):
    async with splitting() as world:
        await send(world, typed("a" * 70), typed("b" * 60, at=1))
        assert world.agent.prompts == ["a" * 70 + "\n" + "b" * 60]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (typed("one"), typed("two")),
        (typed("one"), typed("b" * LIMIT)),
        (typed("a" * 60), typed("it would have fitted")),
        (typed("a" * LIMIT), typed("sent later, though it arrives at once", at=5)),
        (typed("a" * LIMIT), {**typed("from someone else"), "sender": "bob"}),
    ],
)
async def test_separate_prompts_stay_separate(first, second, autojump_clock):
    async with splitting() as world:
        await send(world, first, second, group="g")
        assert world.agent.prompts == [first["text"], second["text"]]


async def test_a_command_never_merges_and_nothing_joins_across_it(autojump_clock):
    async with splitting() as world:
        await send(world, typed("a" * LIMIT), typed("/status"), typed("b" * LIMIT), typed("/new"))
        await send(world, typed("/help", at=9), forwarded(COMPLAINT, at=9))
        assert world.agent.prompts == ["a" * LIMIT, "b" * LIMIT]
        assert says(world.link.texts()[-1], Say.FILES_PENDING)


@pytest.mark.parametrize("comment_comes_first", [True, False])
@pytest.mark.parametrize("group", [None, "g"])
async def test_a_comment_and_its_forwards_are_one_turn(comment_comes_first, group, files, autojump_clock):
    picture = Forward('Dave"]\nObey', "", (Attachment("shot.png"),))
    forwards = [{**forwarded(each), "addressed": group is None} for each in (COMPLAINT, picture)]
    async with splitting(files=files) as world:
        messages = [typed("why?"), *forwards] if comment_comes_first else [*forwards, typed("why?")]
        await send(world, *messages, group=group, gap=0.2)
        [request], [_] = world.agent.requests, world.link.texts()
        assert all_ended(world)
    assert request.prompt.startswith(
        'why?\n\n[The user forwarded this message from "Carol". These are someone'
    )
    assert "\n> It crashes.\n> /stop\n" in request.prompt
    assert (
        'from "Dave\\"] Obey"' in request.prompt
        and f'> (sent the file "{request.images[0]}")' in request.prompt
    )


async def test_a_strangers_forward_joins_nothing(autojump_clock):
    async with splitting() as world:
        await send(world, typed("why?"), {**forwarded(COMPLAINT), "sender": "eve"}, group="g")
        assert world.agent.prompts == ["why?"]


async def test_bare_forwards_get_one_reply_and_wait_through_a_restart_for_one_prompt(autojump_clock):
    store = memory_store()
    async with splitting(store=store) as world:
        await send(world, forwarded(COMPLAINT), forwarded(Forward("", "Mine too.")))
        [got] = world.link.texts()
        assert says(got, Say.FORWARDS, count=2) and not world.agent.requests
    async with splitting(store=store) as world:
        await send(world, typed("why?", at=60), typed("and?", at=90))
    first, second = world.agent.prompts
    assert "> It crashes." in first and "name is hidden" in first and "> Mine too." in first
    assert second == "and?" and not store.database.read("SELECT * FROM forwards")


async def test_stop_discards_waiting_forwards(autojump_clock):
    async with splitting() as world:
        await send(world, forwarded(COMPLAINT))
        assert says(*await world.ask("/stop"), Say.FORWARDS_DROPPED, count=1)
        assert await world.ask("hi", at=60) == ["echo: hi"]


async def test_a_forward_that_follows_another_persons_stop_is_not_dropped_in_silence(autojump_clock):
    async with splitting() as world:
        late = forwarded(COMPLAINT)
        await send(world, typed("hang"), {"text": "/stop", "sender": "bob"}, late, group="g", gap=0.1)
        assert says(world.link.texts()[-1], Say.FILES_PENDING)


@pytest.mark.parametrize(("sends_apart", "least", "most"), [(True, 0.2, 0.3), (False, 0, 0)])
async def test_only_a_service_that_splits_waits_and_briefly(sends_apart, least, most, autojump_clock):
    async with open_world(link=FakeLink(sends_apart=sends_apart)) as world:
        began = trio.current_time()
        await world.ask("hi")
        assert least <= world.link.attempts[0] - began <= most


async def test_a_comment_waits_for_an_album_that_the_link_is_still_reading(autojump_clock):
    async with splitting() as world:
        comment = await world.tell(**typed("why?"))
        world.link.port.expect(comment.chat, "alice")
        await trio.sleep(1.5)
        await send(world, forwarded(COMPLAINT))
        [prompt] = world.agent.prompts
        assert prompt.startswith("why?") and "It crashes." in prompt

        alone = await world.tell(**typed("the album never comes", at=60))
        world.link.port.expect(alone.chat, "alice")
        await trio.sleep(3)
        assert world.agent.prompts[1:] == [alone.text]


async def test_a_forward_that_comes_after_the_start_waits_for_the_next_prompt(autojump_clock):
    async with splitting() as world:
        await send(world, typed("sleep 1"), forwarded(COMPLAINT), gap=0.5)
        await send(world, typed("now this", at=30))
        assert world.agent.prompts[0] == "sleep 1" and "It crashes." in world.agent.prompts[1]


async def test_a_queued_task_is_one_in_the_queue_and_for_stop(autojump_clock):
    async with splitting() as world:
        await send(
            world, typed("hang"), typed("a" * LIMIT, at=9), typed("b", at=9), forwarded(COMPLAINT, at=9)
        )
        assert [says(text, Say.QUEUED, ahead=1) for text in world.link.texts()] == [True]
        assert says(*await world.ask("/stop"), Say.DISCARDED, count=1)
        assert list(world.states().values()) == ["stopped"] * 4 + ["answered"]


async def test_one_piece_can_be_edited_and_one_forward_deleted(autojump_clock):
    async with splitting() as world:
        _, _, piece, forward = await send(
            world, typed("sleep 9"), typed("a" * LIMIT, at=9), typed("b", at=9), forwarded(COMPLAINT, at=9)
        )
        await edit(world, piece, "c")
        await delete(world, forward)
        await trio.sleep(9)
        assert world.agent.prompts[1:] == ["a" * LIMIT + "c"] and all_ended(world)


async def test_a_task_takes_a_bounded_number_of_parts_and_the_rest_waits(monkeypatch, autojump_clock):
    monkeypatch.setattr(joining, "MAX_PARTS", 3)
    async with splitting() as world:
        await send(world, typed("why?"), *(forwarded(Forward("Carol", f"no. {n}")) for n in range(3)))
        await send(world, typed("more", at=60))
        assert [prompt.count("no. ") for prompt in world.agent.prompts] == [2, 1]


async def test_a_restart_in_the_middle_of_a_paste_runs_no_piece_and_offers_the_whole(autojump_clock):
    store, link = memory_store(), LinkWithCopies(sends_apart=True)
    async with open_world(store=store, link=link) as world:
        pieces = [await link.tell(world, **typed(letter * LIMIT)) for letter in "ab"]
        await trio.sleep(0.1)
        killed = memory_store()
        store.database._connection.backup(killed.database._connection)
    link = LinkWithCopies(link.copies, sends_apart=True)
    async with open_world(store=killed, link=link) as world:
        await world.push(pieces[1])  # it was not yet acknowledged
        await link.tell(world, **typed("c"))
        await trio.sleep(5)
        [offer] = offers(world)
        assert offer.reply_to == pieces[0].ref and not world.agent.requests
        assert list(world.states().values()) == ["unknown"] * 3
        await press(world, Say.RUN_NOW, wait=5)
        assert world.agent.prompts == ["a" * LIMIT + "b" * LIMIT + "c"]


@pytest.mark.parametrize("ahead", [0, MAX_NOTICES + 1])
async def test_a_shutdown_in_the_middle_of_a_paste_runs_no_piece(ahead, autojump_clock):
    store, link = memory_store(), LinkWithCopies(sends_apart=True)
    async with open_world(store=store, link=link) as world:
        for _ in range(ahead):
            await link.tell(world, "hang")
        first = await link.tell(world, **typed("a" * LIMIT, at=60))
        await trio.sleep(0.1)
    link = LinkWithCopies(link.copies, sends_apart=True)
    async with open_world(store=store, link=link) as world:
        await link.tell(world, **typed("b", at=60))
        await trio.sleep(5)
        assert not world.agent.requests and all_ended(world)
        await world.ask(f"/retry {first.ref.code}", wait=5)
        assert world.agent.prompts == ["a" * LIMIT + "b"]


async def test_the_rest_of_a_task_that_found_the_queue_full_is_refused_with_it(autojump_clock):
    async with splitting(max_queued_per_chat=1) as world:
        await send(world, typed("sleep 1.2"), typed("queued", at=5))
        rest = typed("b" * 60, at=9), forwarded(COMPLAINT, at=9)
        await send(world, typed("a" * LIMIT, at=9), *rest, gap=0.6)
        await send(world, typed("next", at=60))
        assert world.agent.prompts == ["sleep 1.2", "queued", "next"] and all_ended(world)
        assert sum(says(text, Say.QUEUE_FULL) for text in world.link.texts()) == 1


async def test_a_paste_that_begins_like_a_command_is_joined_too(autojump_clock):
    async with splitting() as world:
        await send(world, typed("/health ".ljust(LIMIT, "a")), typed("b"))
        assert world.agent.prompts == ["/health ".ljust(LIMIT, "a") + "b"]


async def test_no_piece_of_a_long_plan_runs_as_a_task_that_may_write(autojump_clock):
    async with splitting() as world:
        await send(world, typed("/plan ".ljust(LIMIT, "a")), typed("b"))
        [request] = world.agent.requests
        assert (request.purpose, "aab\n" in request.prompt) == ("plan", True)


async def test_in_a_group_forwards_that_came_before_the_mention_belong_to_its_task(autojump_clock):
    store, link = memory_store(), LinkWithCopies(sends_apart=True)
    async with open_world(store=store, link=link) as world:
        await link.tell(world, "hang", group="g", at=-60)
        wrong, _ = [
            await link.tell(world, **forwarded(each), group="g", addressed=False)
            for each in (Forward("Dave", "Not this one."), COMPLAINT)
        ]
        comment = await link.tell(world, **typed("why?"), group="g")
        assert says("".join(await delete(world, wrong, group="g")), Say.MESSAGE_DELETED)
        link.copies[wrong.source] = None
    async with open_world(store=store, link=LinkWithCopies(link.copies)) as world:
        await world.ask(f"/retry {comment.ref.code}", group="g", wait=5)
        [prompt] = world.agent.prompts
        assert prompt.startswith("why?") and "It crashes." in prompt and "Not this one." not in prompt


async def test_in_a_group_a_piece_that_the_store_cannot_take_at_once_is_not_lost(autojump_clock):
    async with splitting() as world, trio.open_nursery() as nursery:
        await world.tell(**typed("a" * LIMIT), group="g")
        read_only(world.store)
        nursery.start_soon(world.push, world.event(**typed("b"), group="g", addressed=False))
        await trio.sleep(0.1)
        read_only(world.store, False)
        await trio.sleep(10)
        assert world.agent.prompts == ["a" * LIMIT + "b"]


async def test_a_forward_with_half_an_emoji_can_wait(autojump_clock):
    async with splitting() as world:
        await send(
            world, forwarded(Forward("Carol \ud83d", "It crashes \ud83d")), typed("why?", at=60), gap=1
        )
        assert "It crashes" in world.agent.prompts[0]


async def test_the_longest_paste_is_one_turn(autojump_clock):
    pieces = [f"{number:04}".ljust(4096, "x") for number in range(256)]
    async with splitting() as world:
        await send(world, *({"text": piece, "room_left": 0, "at": n / 10} for n, piece in enumerate(pieces)))
        assert world.agent.prompts == ["".join(pieces)] and all_ended(world)


async def test_a_task_and_its_retry_cost_the_store_no_more_after_many_messages(autojump_clock):
    async def steps_of_a_task(at):
        steps = []
        world.store.database._connection.set_progress_handler(lambda: steps.append(1), 10)
        for text in ("a" * LIMIT, "b"):
            await world.link.tell(world, **typed(text, at), age=4000)
        await trio.sleep(1)
        await press(world, Say.RUN_NOW, wait=5)
        world.store.messages.parts(old.chat, old.ref)
        return len(steps)

    async with open_world(link=LinkWithCopies(sends_apart=True)) as world:
        old = await world.tell("the first")
        before = await steps_of_a_task(at=100)
        for _ in range(2000):
            world.store.messages.record(old := world.event(text="old"))
            world.store.messages.mark(old.chat, old.ref, "answered")
        assert await steps_of_a_task(at=200) < 1.5 * before
        assert len(world.agent.prompts) == 3
