"""One tab of the web chat, with its parts named. Tests keep their selectors here."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
# While `outage` is set, a new socket goes to a path where it is refused.
BREAKABLE_SOCKET = """
window.WebSocket = class extends WebSocket {
  constructor(url, protocols) {
    super(window.outage ? `${url}/nowhere` : url, protocols);
    window.socket = this;
  }
};
"""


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
        self.todos, self.agent = find(".todos li:visible"), self.choice("agent")
        self.project, self.waiting_chats = self.choice("project"), find("#chats li.asking")
        self.record, self.recording, self.problem = find("#record"), find("#recording"), find("#problem")
        self.queue_buttons, self.offers = find(".queue-actions button:visible"), find(".question.optional")
        self.seats, self.rounds = find(".seats .speaker"), find(".round:visible")
        self.speaking = find(".scene[aria-busy=true]")
        self.contributions = find("[data-kind=contribution][aria-busy=false] > .markdown")
        self.checkpoints, self.seat_failures = find("[data-kind=checkpoint]"), find("[data-kind=stumble]")

    def wait_until_online(self):
        expect(self.page.locator("#app")).to_have_attribute("data-connection", "online")
        return self

    def go_offline(self):
        self.page.context.set_offline(True)
        self.page.evaluate("outage = true; socket.close()")
        expect(self.connection).not_to_be_empty()

    def go_online(self):
        self.page.context.set_offline(False)
        self.page.evaluate("outage = false")
        self.wait_until_online()

    def in_sidebar(self, selector):
        """On a phone it opens the drawer first."""
        if not self.page.locator("#sidebar").is_visible():
            self.page.locator("#menu").click()
        return self.page.locator(f"#sidebar {selector}")

    def choice(self, name):
        """What the header shows for the agent, model, access, project or branch."""
        return self.page.locator(f"[data-choice={name}] .choice-value")

    def pick(self, name, label):
        self.choice(name).click()
        label = "Back to the default" if (name, label) == ("agent", "Default") else label
        self.page.locator("#picker").get_by_text(label, exact=True).click()

    def new_chat(self):
        self.in_sidebar("#new-chat").click()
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
