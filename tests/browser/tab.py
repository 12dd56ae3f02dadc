"""One tab of the web chat, with its parts named. Tests keep their selectors here."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}


class Tab:
    def __init__(self, page):
        self.page = page
        find = page.locator
        self.field, self.stop, self.hints = find("#message"), find("#stop"), find("#hints li")
        self.title, self.banner, self.trouble = find("#title"), find("#banner"), find("#trouble")
        self.connection, self.signed_out = find("#connection"), find("#signed-out")
        self.chats, self.open_chat = find("#chats .chat-title"), find("#chats li:has([aria-current=true])")
        self.turns, self.prompts, self.answers = find(".turn"), find(".message.user"), find(".answer")
        self.steps, self.statuses, self.usage = find(".step"), find(".turn-status"), find(".usage")
        self.questions, self.outcomes = find(".question"), find(".outcome:visible")
        self.choices = find(".choices button:visible")
        self.todos, self.agent = find(".todos li:visible"), find("#agent")
        self.project, self.waiting_chats = find("#project"), find("#chats li.asking")
        self.record, self.recording, self.problem = find("#record"), find("#recording"), find("#problem")
        self.queue_buttons, self.offers = find(".queue-actions button:visible"), find(".question.optional")
        self.seats, self.rounds = find(".seats .speaker"), find(".round:visible")
        self.speaking = find(".scene[aria-busy=true]")
        self.contributions = find("[data-kind=contribution][aria-busy=false] > .markdown")
        self.checkpoints, self.seat_failures = find("[data-kind=checkpoint]"), find("[data-kind=stumble]")

    def wait_until_online(self):
        expect(self.page.locator("#app")).to_have_attribute("data-connection", "online")
        return self

    def new_chat(self):
        self.page.locator("#new-chat").click()
        expect(self.page.locator("#new-chat")).to_be_enabled()
        expect(self.page.locator("#welcome")).to_be_visible()
        return self

    def send(self, text):
        self.field.fill(text)
        if self.page.evaluate("matchMedia('(pointer: coarse)').matches"):
            self.page.locator("#send").click()  # there Enter makes a new line
        else:
            self.field.press("Enter")
        expect(self.field).to_have_value("")
        self.page.evaluate("new Promise(requestAnimationFrame)")  # the message is drawn in the next frame

    def ask(self, text):
        """Send `text`, wait for its turn to end, and return the answer."""
        asked = self.turns.filter(has=self.page.locator(".message.user:visible"))  # a notice may come between
        turn = asked.nth(asked.count())
        self.send(text)
        expect(turn.get_by_label("Copy answer")).to_be_visible()
        return turn.locator(".answer")

    def button(self, label):
        """The latest one of that name among claw's questions."""
        return self.questions.get_by_role("button", name=label, exact=True).last

    def press(self, label):
        self.button(label).click()

    def wait_until_answered(self, index):
        expect(self.turns.nth(index).get_by_label("Copy answer")).to_be_visible()

    def tab_to(self, target, key="Tab"):
        for _ in range(100):
            self.page.keyboard.press(key)
            if target.evaluate("node => node === document.activeElement"):
                return
        raise AssertionError(f"{key} never reaches {target}")
