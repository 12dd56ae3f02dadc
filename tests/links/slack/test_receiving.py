"""Threads, corrections, files and catch-up, through the real tree."""

import trio

from claw.chat.access import issue_code
from claw.core.keys import MessageRef
from claw.texts import Say
from tests.fakes.slack import ALICE, BOB, GENERAL, GROUP_DM, MALLORY, PRIVATE, direct
from tests.links.contract import eventually
from tests.links.slack.rig import answer, tasks


async def test_a_mention_starts_a_thread_that_needs_no_more_until_another_person_writes(
    claw, slack, idle_clock
):
    async with claw.running():
        slack.say("chatter", channel=GENERAL)
        root = slack.say("@claw one", channel=GENERAL)
        slack.say("two", thread=root, broadcast=True)
        slack.say("@bob look", thread=root)
        assert [(await answer(slack, f"echo: {each}")).thread for each in ("one", "two")] == [root.ts] * 2
    async with claw.running():
        slack.say("three", thread=root)
        slack.say("I doubt it", thread=root, user=MALLORY)
        slack.say("why?", thread=root)
        slack.say("@claw four", thread=root, user=BOB)
        slack.say("not for the bot", thread=root, user=BOB)
        await answer(slack, "echo: four")
        slack.say("!stop", thread=root)
        await slack.until(lambda: "echo" not in slack.sent[-1].text)
        for channel in PRIVATE, GROUP_DM:
            other = slack.say(f"@claw in {channel}", channel=channel)
            assert (await answer(slack, f"echo: in {channel}")).thread == other.ts
    assert tasks(claw)[:4] == ["one", "two", "three", "four"] and len(tasks(claw)) == 6
    assert '"Alice"' in claw.agent.prompts[0] and "\n> " not in "".join(claw.agent.prompts[:3])
    assert "> Mallory: I doubt it" in claw.agent.prompts[3] and "echo" not in claw.agent.prompts[3]
    threads = [request.thread for request in claw.agent.requests]
    assert threads[1] == threads[3] != threads[4]


async def test_a_mention_in_a_running_thread_brings_it_along_and_a_retry_does_too(claw, slack, idle_clock):
    async with claw.running():
        root = slack.say_as_bot("the build is red", GENERAL)
        slack.say("since Monday", thread=root, user=BOB)
        asked = slack.say("@claw why?", thread=root)
        await answer(slack, "echo: why?")
        [link] = (actor._link for actor in claw.app.links.values())
        ref = MessageRef(f"{GENERAL}-{asked.ts}-in-{root.ts}", ALICE, 0)
        copy = await link.fetch_copy(None, ref, "thread")
        slack.delete(asked)
        assert await link.fetch_copy(None, ref, "thread") is None
    assert copy.text == "why?"
    for quoted in claw.agent.prompts[0], copy.quote.text:
        assert "the build is red" in quoted and "Bob: since Monday" in quoted


async def test_a_thread_under_the_bots_answer_keeps_the_conversation_and_others_have_their_own(
    claw, slack, idle_clock
):
    async with claw.running():
        mine = slack.say("one " + "x" * 400 + " end")
        first = await answer(slack, "echo: one")
        slack.say("two", thread=first)
        assert (await answer(slack, "echo: two")).thread == first.ts
        slack.say("consent", thread=first)
        question = await answer(slack, "make clean")
        assert question.thread == first.ts
        slack.press(question, "Deny")
        assert (await answer(slack, "consent was deny")).thread == first.ts
        slack.say("three")
        assert (await answer(slack, "echo: three")).thread is None
        slack.say("four", thread=mine)
        assert (await answer(slack, "echo: four")).thread == mine.ts
    _, two, _, three, four = (request.thread for request in claw.agent.requests)
    assert two and two == three != four
    assert "> echo: one" in claw.agent.prompts[1] and "x end" in claw.agent.prompts[1]
    assert "> one" in claw.agent.prompts[4]


async def test_commands_get_past_the_app_and_outside_threads_are_for_the_channel(claw, slack, idle_clock):
    async with claw.running():
        for count, typed in enumerate(["!stop", "！ＳＴＯＰ", " /stop", "@claw /stop"], 1):
            slack.say(typed)
            await slack.until(lambda count=count: len(slack.sent) == count)
        assert len(set(slack.texts())) == 1
        slack.say("@claw", channel=GENERAL)
        await answer(slack, "!help")
        slack.say("@claw !listen on", channel=GENERAL)
        assert (await slack.until(lambda: slack.shown(GENERAL)[1:]))[0].thread is None
        slack.join(GENERAL)
        slack.say_as_bot("beep", GENERAL)
        heard = slack.say("no mention", channel=GENERAL)
        assert (await answer(slack, "echo: no mention")).thread == heard.ts
    assert tasks(claw) == ["no mention"]


async def test_edits_and_deletions_count_but_a_preview_or_a_reply_is_no_edit(claw, slack, idle_clock):
    async with claw.running():
        running = slack.say("draft")
        await eventually(lambda: claw.agent.running)
        slack.unfurl(running)
        edited, deleted, with_replies = slack.say("typo"), slack.say("oops"), slack.say("oops too")
        slack.edit(edited, "fixed")
        slack.delete(deleted)
        slack.say("!status", thread=with_replies)
        slack.delete(with_replies)
        await slack.until(lambda: all(each.acked for each in slack.envelopes))
        claw.agent.go_on.set()
        await answer(slack, "echo: fixed")
        texts = await claw.settled()
    assert tasks(claw) == ["draft", "fixed"]
    assert texts.count(Say.MESSAGE_DELETED.english) == 2
    assert Say.EDITED_WHILE_RUNNING.with_prefix("!").english not in texts


async def test_a_mention_that_is_edited_in_runs_the_task_once_with_its_thread(claw, slack, idle_clock):
    async with claw.running():
        root = slack.say("the build is red", channel=GENERAL, user=BOB)
        slack.edit(slack.say("mine", channel=GENERAL, user=MALLORY), "@claw mine")
        quiet = slack.say("why?", thread=root)
        slack.edit(quiet, "@claw why?")
        assert (await answer(slack, "echo: why?")).thread == root.ts
        slack.edit(quiet, "why?")
        slack.edit(quiet, "@claw why?")
        slack.redeliver(quiet)
        await claw.ask("last")
        await answer(slack, "no longer waiting")
    assert tasks(claw) == ["why?", "last"] and "> the build is red" in claw.agent.prompts[0]


async def test_all_that_belongs_to_a_message_follows_it_under_the_bots_answer(
    claw, slack, monkeypatch, idle_clock
):
    monkeypatch.setattr("claw.delivery.durable.MAX_MESSAGES", 1)
    async with claw.running():
        await claw.ask("one")
        [first] = slack.shown()
        slack.say("!access", thread=first)
        await slack.until(lambda: slack.sent[-1].buttons)
        slack.say("two", thread=first)
        slack.say("long", thread=first)
        await slack.until(lambda: slack.sent[-1].files)
    assert {each.thread for each in slack.shown()[1:]} == {first.ts}


async def test_a_first_mention_is_found_after_hours_online_without_reading_those_hours(
    claw, slack, idle_clock
):
    async with claw.running():
        began = int(claw.store.notes.get("slack:work", "heard_until"))
        slack.say("chatter", channel=GENERAL, user=BOB)
        idle_clock.step = 5
        await trio.sleep(700)
        assert int(claw.store.notes.get("slack:work", "heard_until")) > began
    slack.say("@claw first", channel=GENERAL)
    async with claw.running():
        await answer(slack, "echo: first")


async def test_a_shared_message_is_material_and_never_a_command_or_a_mention(claw, slack, idle_clock):
    async with claw.running():
        source = slack.send_file("log.txt", b"boom", "@claw !new", channel=PRIVATE, user=MALLORY)
        slack.share(source, channel=GENERAL)
        slack.share(source, "explain")
        await answer(slack, "echo: explain")
    [prompt] = claw.agent.prompts
    assert '"Mallory"' in prompt and "!new" in prompt and "log.txt" in prompt


async def test_catch_up_finds_new_chats_and_threads_in_order_but_nothing_from_before(claw, slack, idle_clock):
    slack.page_size = 2
    ancient = slack.say("ancient")
    ancient.ts = str(int(float(ancient.ts)) - 60) + ".000001"
    async with claw.running():
        slack.raise_event(slack.as_json(ancient) | {"channel": direct(ALICE)})
        old = slack.say("@claw old", channel=GENERAL)
        for _ in range(3):
            slack.say("chatter", channel=GENERAL, user=BOB)
        slack.say("@claw later", channel=GENERAL)
        await answer(slack, "echo: later")
    slack.say("a", thread=old)
    root = slack.say("@claw b", channel=GENERAL)
    slack.say("c", thread=root)
    for _ in range(3):
        slack.say("chatter", channel=GENERAL, user=BOB)
    slack.say("d", user=BOB)
    slack.say("@claw e", channel=PRIVATE)
    slack.say("not allowed", user=MALLORY)
    slack.throttle(5, "conversations.history")
    async with claw.running():
        for each in "abcde":
            await answer(slack, f"echo: {each}")
    async with claw.running():
        await claw.ask("last")
    assert sorted(tasks(claw)) == [*"abcde", "last", "later", "old"]
    assert tasks(claw).index("b") < tasks(claw).index("c")
    assert not [call for call in slack.calls if call.params.get("channel") == direct(MALLORY)]


async def test_slow_or_refused_lookups_cost_no_message(claw, slack, idle_clock):
    slack.scopes -= {"users:read", "im:read"}
    slack.held_methods.add("conversations.replies")
    async with claw.running():
        asked = slack.say("@claw why?", thread=slack.say("red", channel=GENERAL, user=BOB))
        await answer(slack, "echo: why?")
        await trio.sleep(5)
        assert asked.acked
        slack.release("conversations.replies")
    assert tasks(claw) == ["why?"]


async def test_a_pairing_code_counts_even_if_it_was_sent_before_claw_connected(claw, slack, idle_clock):
    for text in "too early", f"!pair {issue_code(claw.store, 'slack:work')}":
        said = slack.say(text, user=MALLORY)
        said.ts = str(int(said.ts[:10]) - 60) + said.ts[10:]
    async with claw.running():
        await slack.until(lambda: slack.sent)
        slack.say("mine now", user=MALLORY)
        await answer(slack, "echo: mine now")
    assert tasks(claw) == ["mine now"]
