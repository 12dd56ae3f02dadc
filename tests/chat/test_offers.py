import pytest
import trio
from msgspec.structs import replace

from claw.chat.offers import MAX_NOTICES
from claw.core.errors import ClawError
from claw.core.files import Attachment
from claw.core.inbound import Forward
from claw.core.link import SendLater
from claw.core.outbound import Ended, Settled
from claw.texts import Say
from tests.chat.rig import LinkWithCopies, all_ended, delete, edit, offers, press
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says

OLD = 4000  # seconds
SCRIPT = Attachment("run.sh", "is_code")


async def cut_short(*texts):
    """The store and the service after a shutdown that these messages did not outlast."""
    store, link = memory_store(), LinkWithCopies()
    async with open_world(store=store, link=link) as world:
        for text in texts:
            await link.tell(world, text)
        await trio.sleep(1)
    notices = [each for each in offers(world) if says(each.markdown, Say.SHUT_DOWN)]
    return {"store": store, "link": LinkWithCopies(link.copies)}, notices


async def test_each_old_message_is_shown_and_can_be_run_once(autojump_clock):
    async with open_world(link=FakeLink(buttons=True, preview_every=1)) as world:
        old = [await world.tell(text, age=OLD) for text in ("deploy", "fix the test")]
        await world.ask("recent", age=3599)
        first, second = offers(world)
        assert [first.reply_to, second.reply_to] == [each.ref for each in old]
        assert "`fix the test`" in second.markdown and says(second.markdown, Say.EXPIRED, minutes=60)
        run = await world.tell(second.buttons[0].command, pressed=True)
        assert says("".join(await press(world, Say.RUN_NOW)), Say.NO_SUCH_RETRY)
        await world.push(old[1])
        await press(world, Say.DISCARD, first)
        assert says(*await press(world, Say.RUN_NOW, first), Say.NO_SUCH_RETRY)
        assert world.agent.prompts == ["recent", "fix the test"] and all_ended(world)
        assert {each.id for each in offers(world, Settled)} == {first.id, second.id}
        assert run.ref in [item.ref for _, item in world.link.sent if isinstance(item, Ended)]


async def test_a_notice_that_waits_in_the_store_holds_no_words(autojump_clock):
    async with open_world() as world:
        world.link.faults = [SendLater(after=60)]
        await world.ask("secret", age=OLD)
        assert "offline" in str(world.store.database.read("SELECT item FROM outbox"))
        assert "secret" not in str(world.store.database.read("SELECT item FROM outbox"))
        await trio.sleep(60)
        assert world.link.texts()[0].startswith("`secret`")


async def test_without_buttons_the_notice_says_what_to_type(autojump_clock):
    async with open_world() as world:
        [notice] = await world.ask("deploy", age=OLD)
        assert await world.ask(notice.split("`")[-2].upper()) == ["echo: deploy"]


async def test_a_long_backlog_gets_few_notices_and_a_list(autojump_clock):
    async with open_world() as world:
        old = [await world.tell(f"task {number}", age=OLD) for number in range(MAX_NOTICES + 5)]
        await world.ask("other chat", sender="bob", age=OLD)
        *notices, more = world.link.texts("alice")
        assert len(notices) == MAX_NOTICES and says(more, Say.MORE_EXPIRED) and world.link.texts("bob")
        [listing] = await world.ask("/retry")
        assert all(f"`{each.text}` `/retry {each.ref.code}`" in listing for each in old)
        assert "other chat" not in listing


async def test_an_old_comment_and_its_forward_are_one_offer(autojump_clock):
    async with open_world(link=FakeLink(buttons=True, sends_apart=True)) as world:
        await world.tell("why?", age=OLD, at=0)
        await world.ask("", forwards=(Forward("Carol", "It crashes."),), age=OLD, at=0)
        assert len(offers(world)) == 1 and set(world.states().values()) == {"expired"}
        await press(world, Say.RUN_NOW)
        assert world.agent.prompts[0].startswith("why?") and "> It crashes." in world.agent.prompts[0]


@pytest.mark.parametrize("command", ["/allow", "/stop", "/queue cancel 1"])
async def test_an_old_answer_or_stop_is_not_offered(command, autojump_clock):
    async with open_world(link=FakeLink(buttons=True)) as world:
        assert says(*await world.ask(command, age=OLD), Say.SEND_AGAIN) and not offers(world)


async def test_an_offer_is_for_allowed_people_in_its_own_chat(autojump_clock):
    async with open_world(link=FakeLink(buttons=True), allow=("alice",)) as world:
        world.store.access.pair("im", "bob")
        await world.ask("deploy", age=OLD, group="g", sender="bob")
        assert await press(world, Say.RUN_NOW, group="g", sender="eve") == []
        assert says(*await press(world, Say.RUN_NOW), Say.NO_SUCH_RETRY)
        world.store.database.write("DELETE FROM pairings")
        assert says(*await press(world, Say.RUN_NOW, group="g"), Say.REVOKED)
        assert not world.agent.requests


async def test_after_a_restart_a_task_runs_from_the_services_copy(autojump_clock):
    restarted, (running, waiting) = await cut_short("hang secret-one", "secret-two")
    assert says(running.markdown, Say.WAS_RUNNING) and says(waiting.markdown, Say.WAS_WAITING)
    assert [each.reply_to.id for each in (running, waiting)] == ["m1", "m2"]
    assert b"secret" not in restarted["store"].database._connection.serialize()
    async with open_world(**restarted) as world:
        await trio.sleep(60)
        assert not world.agent.requests
        await world.tell(waiting.buttons[0].command, pressed=True)
        await world.ask("sent while the copy is read")
        assert world.agent.prompts == ["secret-two", "sent while the copy is read"]


async def test_a_retry_that_is_cut_short_is_offered_again(autojump_clock):
    restarted, [notice] = await cut_short("hang")
    for _ in range(2):
        link = LinkWithCopies(restarted["link"].copies)
        async with open_world(store=restarted["store"], link=link) as world:
            await press(world, Say.RUN_NOW, notice)
            assert says(*await press(world, Say.RUN_NOW, notice), Say.NO_SUCH_RETRY)
        assert world.agent.prompts == ["hang"]
        notice = offers(world)[-1]


async def test_stop_covers_a_retry_whose_copy_is_being_read(autojump_clock):
    restarted, [notice] = await cut_short("hang")
    async with open_world(**restarted) as world:
        await press(world, Say.RUN_NOW, notice, wait=0.1)
        await world.ask("/stop", wait=5)
        assert not world.agent.requests and all_ended(world)


async def test_a_copy_that_cannot_be_read_may_be_tried_again_and_a_deleted_one_must_be_resent(autojump_clock):
    restarted, [notice] = await cut_short("hang")
    async with open_world(**restarted) as world:
        world.link.copies["copy-0"] = ClawError("no network")
        assert says(*await press(world, Say.RUN_NOW, notice), Say.COPY_FAILED, why="no network")
        world.link.copies["copy-0"] = None
        assert says(*await press(world, Say.RUN_NOW, notice), Say.NO_COPY)
        assert says(*await world.ask("/retry"), Say.NO_RETRIES) and not world.agent.requests


async def test_many_tasks_that_are_cut_short_share_one_list(autojump_clock):
    restarted, notices = await cut_short("hang", *map(str, range(MAX_NOTICES + 1)))
    async with open_world(**restarted) as world:
        [listing] = await world.ask("/retry")
        assert len(notices) == MAX_NOTICES and listing.count("/retry") == MAX_NOTICES + 2
        assert await world.ask(listing.split("`")[-2]) == [f"echo: {MAX_NOTICES}"]


async def test_where_the_service_has_no_copy_the_user_is_asked_to_resend(autojump_clock):
    async with open_world(link=FakeLink(buttons=True)) as world:
        await world.ask("hang secret")
    [notice] = world.link.texts()
    assert notice.startswith("`hang secret`")
    assert says(notice, Say.SEND_AGAIN) and says(notice, Say.WAS_SENT_AT) and not offers(world)


async def test_a_refused_file_costs_neither_the_text_nor_the_other_files(files, autojump_clock):
    async with open_world(link=FakeLink(buttons=True), files=files) as world:
        [why] = await world.ask("why?", attachments=(Attachment("a.png"), SCRIPT, Attachment("b.log")))
        assert "`run.sh`" in why and not world.agent.requests
        await world.ask("", attachments=(Attachment("run.txt"),))
        await press(world, Say.RUN_WITHOUT)
    [request] = world.agent.requests
    assert request.prompt.startswith("why?") and 'do not have them.]\n- "run.sh"' in request.prompt
    assert [path.name for path in request.files] == ["run.txt", "a.png", "b.log"]
    assert files.fetched.count("a.png") == 1 and all(path.exists() for path in request.files)


async def test_a_discarded_offer_leaves_no_file(files, autojump_clock):
    async with open_world(link=FakeLink(buttons=True), files=files) as world:
        await world.ask("why?", attachments=(Attachment("a.png"), SCRIPT))
        await press(world, Say.DISCARD)
        assert not files.on_disk and await world.ask("hi") == ["echo: hi"]


async def test_a_prompt_behind_a_refused_file_is_offered_too(files, autojump_clock):
    async with open_world(link=FakeLink(buttons=True), files=files) as world:
        await world.tell("", attachments=(Attachment("a.png", size=2), SCRIPT))
        about_files, not_run = await world.ask("why?", wait=5)
        assert says(about_files, Say.FILES_PENDING, names="a.png") and says(not_run, Say.EARLIER_FILE_REFUSED)
        await press(world, Say.RUN_WITHOUT)
        assert [path.name for path in world.agent.requests[0].images] == ["a.png"]


async def test_a_full_queue_does_not_use_up_an_offer(autojump_clock):
    async with open_world(link=FakeLink(buttons=True), max_queued_per_chat=1) as world:
        await world.ask("deploy", age=OLD)
        [offer] = offers(world)
        await world.ask("sleep 5")
        await world.ask("queued")
        assert says(*await press(world, Say.RUN_NOW, offer), Say.QUEUE_FULL)
        await trio.sleep(5)
        assert await press(world, Say.RUN_NOW, offer) == ["echo: deploy"]


@pytest.mark.parametrize("edits_first", [True, False])
async def test_nobody_gets_the_owners_rights_because_the_owner_took_their_offer(edits_first, autojump_clock):
    async with open_world(link=FakeLink(buttons=True)) as world:
        bobs = await world.tell("deploy", age=OLD, group="g", sender="bob")
        await world.ask("sleep 9", group="g")
        if edits_first:
            await edit(world, bobs, "/listen on")
        await world.ask(f"/retry {bobs.ref.code}", group="g")
        await edit(world, bobs, "/listen on", wait=20)
        assert not world.store.chats.listens(bobs.chat) and all_ended(world)


async def test_an_edit_counts_even_while_the_copy_is_being_read(autojump_clock):
    restarted, [_, notice] = await cut_short("hang", "delete branch main")
    async with open_world(**restarted) as world:
        message, read = world.link.copies["copy-1"], world.link.fetch_copy

        async def slowly(*which):
            copy = await read(*which)
            await trio.sleep(2)
            return copy

        world.link.fetch_copy = slowly
        await press(world, Say.RUN_NOW, notice)
        assert says((await edit(world, message, "delete branch main-old", wait=5))[0], Say.EDITED)
        assert world.agent.prompts == ["delete branch main-old"]


async def test_deleting_one_forward_of_an_offered_task_keeps_the_rest(autojump_clock):
    async with open_world(link=FakeLink(buttons=True, sends_apart=True)) as world:
        await world.tell("why?", age=OLD, at=0)
        await delete(world, await world.tell("", forwards=(Forward("Carol", "Private."),), age=OLD, at=0))
        await press(world, Say.RUN_NOW)
        assert world.agent.prompts == ["why?"]


async def test_deleting_an_offered_task_leaves_no_file(files, autojump_clock):
    async with open_world(link=FakeLink(buttons=True), files=files) as world:
        message = await world.tell("why?", attachments=(Attachment("a.png"), SCRIPT))
        await trio.sleep(1)
        await delete(world, message)
        assert not files.on_disk and says(*await world.ask("/retry"), Say.NO_RETRIES)


async def test_deleting_a_typed_retry_cancels_it_while_it_waits(autojump_clock):
    async with open_world() as world:
        old = await world.tell("deploy", age=OLD)
        await world.ask("sleep 9")
        typed = await world.tell(f"/retry {old.ref.code}")
        await trio.sleep(1)
        await delete(world, typed)
        await trio.sleep(9)
        assert world.agent.prompts == ["sleep 9"] and all_ended(world)


async def test_a_stop_that_is_cut_short_is_not_offered(autojump_clock):
    async with open_world(link=LinkWithCopies()) as world:
        await world.link.tell(world, "hang")
        await trio.sleep(1)
        stop = await world.link.tell(world, "/stop")
    assert offers(world) and stop.ref not in [each.reply_to for each in offers(world)]


async def test_an_offer_whose_words_went_with_a_restart_is_not_listed(autojump_clock):
    store = memory_store()
    async with open_world(store=store) as world:
        await world.ask("deploy", age=OLD)
    async with open_world(store=store) as world:
        assert says(*await world.ask("/retry"), Say.NO_RETRIES)


async def test_an_offer_follows_an_edit_that_the_service_does_not_report(autojump_clock):
    async with open_world(link=LinkWithCopies(hides_edits=True)) as world:
        old = await world.link.tell(world, "delete branch main", age=OLD)
        world.link.copies[old.source] = replace(old, text="delete branch main-old")
        await trio.sleep(1)
        await press(world, Say.RUN_NOW)
        assert world.agent.prompts == ["delete branch main-old"]
