"""To-do lists, questions, plans, retries and the choice of an agent, on a phone and with a fake agent."""

import re

import pytest
from playwright.sync_api import expect

from claw.core.inquiries import Inquiry, Option
from claw.core.turns import AgentError, Failure, TextDelta, Todo, Todos, TokenUsage, ToolActivity
from claw.texts import Say
from tests.browser.puppet import asks
from tests.browser.tab import PHONE


def todos(done, count):
    statuses = ["done"] * done + ["running"] + ["pending"] * (count - done - 1)
    return Todos(tuple(Todo(f"<b>step</b> {number}", status) for number, status in enumerate(statuses)))


def test_a_to_do_list_is_ticked_off_and_keeps_the_present_item_in_view(phone, order):
    phone.send("go")
    order(todos(0, 2))
    expect(phone.todos).to_have_text(["In progress: <b>step</b> 0", "Not started: <b>step</b> 1"])
    order(todos(40, 100))
    expect(phone.todos.nth(40)).to_be_in_viewport(ratio=1)
    phone.page.reload()
    expect(phone.turns).to_contain_text("40 of 100 done")
    order("finished")
    expect(phone.answers).to_have_text("finished")
    expect(phone.todos).to_have_count(0)


def test_a_question_is_answered_by_a_press_or_by_typing(phone, order):
    labels = [
        f"{number} {'x' * 70}" if number % 2 else f"{number} {'很长的选项' * 9}" for number in range(10)
    ]
    phone.send("go")
    order(asks(Inquiry("Which one?", tuple(map(Option, labels)))), asks(Inquiry("Which colour?")))
    expect(phone.questions.get_by_text("Which one?")).to_be_in_viewport(ratio=1)
    assert phone.questions.evaluate("card => card.scrollWidth <= card.clientWidth")
    expect(phone.questions.locator(".primary")).to_have_count(0)
    phone.choices.nth(3).tap()
    expect(phone.answers).to_contain_text(f"Got {labels[3]}")
    expect(phone.questions.get_by_text("Which colour?")).to_be_in_viewport(ratio=1)
    phone.send("blue")
    expect(phone.statuses).to_have_text(["Working…"])
    order("finished")
    for _ in range(2):
        expect(phone.answers).to_have_text(["finished"])
        expect(phone.prompts).to_have_text(["go", "blue"])
        phone.page.reload()


def test_approving_a_plan_starts_a_turn_of_its_own(phone, order):
    order("The plan")
    phone.send("/plan tidy up")
    expect(phone.title).to_have_text("tidy up")
    phone.choices.get_by_text("Approve").tap()
    order(ToolActivity("c1", "command", "make", "running"), TextDelta("said", "On it"))
    expect(phone.prompts).to_have_text(["/plan tidy up", "Approve"])
    expect(phone.answers.last).to_have_text("On it")
    order("Carried out")
    expect(phone.turns.last).to_contain_text(re.compile("Approve.*make.*Carried out"))
    expect(phone.stop).to_be_hidden()


def test_a_retry_that_claw_starts_shows_its_preview_and_can_be_retried(claw, phone, order, monkeypatch):
    monkeypatch.setattr("claw.chat.due_retries.LOOK_EVERY", 0.05)
    monkeypatch.setattr("claw.chat.commands.retry.USUAL_WAIT", 0)
    order(AgentError(Failure.RATE_LIMITED))
    phone.ask("go")
    phone.choices.nth(1).tap()
    order(TextDelta("said", "On it"))
    # Its preview may overtake a notice, so it need not be the last turn.
    expect(phone.turns.filter(has_text="as scheduled")).to_contain_text(re.compile("go.*On it.*Working"))
    order(AgentError(Failure.MODEL_ERROR), "finished")
    phone.choices.get_by_text("Retry", exact=True).tap()
    expect(phone.turns.last).to_contain_text(re.compile("Run again.*go.*finished"))
    expect(phone.stop).to_be_hidden()
    assert claw.world.agent.prompts == ["go"] * 3


def test_the_picker_sends_the_command_and_follows_it(phone, order):
    phone.send("go")
    phone.send("already queued")
    phone.pick("agent", "claude")
    expect(phone.statuses.last).to_have_text(re.compile("Queued|Working"))
    expect(phone.agent).to_have_text("→ claude")
    order("finished", "still Codex")
    expect(phone.answers.nth(1)).to_contain_text("still Codex")
    expect(phone.agent).to_have_text("claude")
    expect(phone.ask("who?")).to_contain_text("echo: who?")
    phone.ask("/agent")
    phone.choices.get_by_text("Codex").tap()
    expect(phone.agent).to_have_text("Codex")
    phone.pick("agent", "Default")
    expect(phone.turns.filter(has_text="/agent default").last.get_by_label("Copy answer")).to_be_visible()


def test_a_press_on_a_question_further_up_keeps_its_answer_in_view(phone, order):
    phone.send("go")
    order(asks(Inquiry("Which colour?", (Option("Red"), Option("Blue")))))
    blue = phone.page.get_by_role("button", name="Blue")
    expect(blue).to_be_visible()
    for count in range(1, 4):
        phone.send("/status")
        expect(phone.answers.filter(has_text="Waiting for")).to_have_count(count)
    expect(blue).not_to_be_in_viewport()
    phone.page.get_by_role("button", name="A question waits for you").tap()
    expect(blue).to_be_in_viewport(ratio=1)
    expect(phone.page.locator("#to-question")).to_be_hidden()
    blue.click()
    order("painted")
    expect(phone.answers.first).to_have_text("painted")
    expect(phone.answers.first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("greeting", "first_line"), [("hello", Say.HELP.english), ("你好", Say.HELP.chinese)]
)
def test_help_fits_the_screen(phone, order, greeting, first_line):
    phone.send(greeting)
    order("hi")
    expect(phone.answers).to_have_text("hi")
    phone.send("/help")
    expect(phone.page.get_by_text("/help all", exact=True)).to_be_in_viewport(ratio=1)
    expect(phone.page.get_by_text(first_line, exact=True)).to_be_in_viewport(ratio=1)


def test_a_refusal_says_not_run_once(phone):
    phone.send("/compact")
    expect(phone.answers.last).to_contain_text("Not run.")
    expect(phone.statuses.last).to_be_hidden()


def test_a_count_of_tokens_that_leaves_calls_out_says_so(phone, order):
    phone.send("work")
    order(TokenUsage(10, 5, is_partial=True), "Done.")
    phone.wait_until_answered(0)
    phone.page.reload()
    expect(phone.page.locator(".usage")).to_have_text("At least 10 tokens in · 5 out")


@pytest.mark.parametrize("width", [360, 390])
def test_a_phones_header_has_room_for_the_title_and_all_choices(rig, visit, tmp_path, width):
    (shop := tmp_path / "shop").mkdir()
    node = rig.world.node(registered=False, config={"projects": {"shop": str(shop)}})
    screen = PHONE | {"viewport": {"width": width, "height": 844}}
    tab = visit(rig.run(node.start_web), **screen).wait_until_online()
    tab.ask("/project default")
    expect(tab.project).to_have_text("default")
    expect(tab.title).to_have_text("New chat")
    expect(tab.agent).to_have_text("Codex")
    for words in tab.title, *tab.page.locator(".choice-value").all():
        expect(words).to_be_in_viewport(ratio=1)
        assert words.evaluate("node => node.clientWidth > 0 && node.scrollWidth <= node.clientWidth")
