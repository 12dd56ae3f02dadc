from contextlib import asynccontextmanager

from tests.fakes.slack import ALICE, BOB, MALLORY, direct, open_slack
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

IDS = {OWNER: ALICE, FRIEND: BOB, STRANGER: MALLORY}


class SlackRig(Rig):
    def __init__(self, slack):
        self.slack = slack

    @classmethod
    @asynccontextmanager
    async def open(cls):
        # Slack's last two retries come after minutes, which is longer than a test waits.
        async with open_slack(retry_delays=(3, 15, 30)) as slack:
            yield cls(slack)

    @property
    def violations(self):
        return self.slack.violations + [f"pinged {whom}" for whom in self.slack.pinged]

    def config(self):
        account = {
            "appToken": self.slack.app_token,
            "botToken": self.slack.bot_token,
            "apiUrl": self.slack.url,
        }
        return {"channels": {"slack": {"work": account | {"allowFrom": [ALICE, BOB]}}}}

    async def wait_online(self):
        await self.slack.wait_online()

    async def say(self, text, by=OWNER):
        typed = "!" + text[1:] if text.startswith("/") else text  # the client would keep a `/command`
        return self.slack.say(typed, user=IDS[by])

    async def send_file(self, name, content, by=OWNER):
        return self.slack.send_file(name, content, user=IDS[by])

    async def send_unreadable(self, by=OWNER):
        return self.slack.send_hidden_file(user=IDS[by])

    async def press(self, arrival, label, by=OWNER):
        return self.slack.press(arrival.source, label, user=IDS[by])

    async def redeliver(self, handle):
        self.slack.redeliver(handle)

    def acknowledged(self, handle):
        return handle.acked

    async def cut(self):
        self.slack.cut()

    def go_silent(self):
        self.slack.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.slack.throttle(seconds, channel=IDS[chat])

    def throttled(self):
        return sum(call.error == "ratelimited" for call in self.slack.calls)

    def withhold_acknowledgement(self):
        self.slack.lose_answer()

    def refuse_buttons(self):
        self.slack.fail("chat.postMessage", "invalid_blocks", times=2)

    async def arrived(self, chat=OWNER):
        return [
            Arrival(sent.text, tuple(sent.buttons), sent.file, sent) for sent in self.slack.shown(IDS[chat])
        ]

    def previews(self, chat=OWNER):
        ours = [sent for sent in self.slack.sent if sent.channel == direct(IDS[chat])]
        return [version.text for sent in ours for version in sent.versions]
