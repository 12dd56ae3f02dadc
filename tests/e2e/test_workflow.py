"""From a bug report to a pushed fix, with the demo's project and model."""

import re

import httpx
import pytest
import trio

from claw.texts import Phrase, Say
from tests.demo.project import CHECK, git, make_project, version_in
from tests.demo.script import SUBJECTS, DemoModel
from tests.e2e.harness import TIMEOUT
from tests.e2e.leaks import PROMPT, Watch, leaks
from tests.e2e.test_channels import TelegramBot
from tests.fakes.telegram import ALICE, open_telegram
from tests.outside_tmp import folder_outside_tmp
from tests.phrases import says


@pytest.fixture
def remote():
    """Where no agent can write, as with a real one."""
    with folder_outside_tmp() as folder:
        yield folder / "remote.git"


@pytest.fixture
def shop(world, remote):
    """A node that has not started yet."""
    node = world.node(registered=False, config={"check": CHECK}, env={"CLAW_LOG_LEVEL": "debug"})
    make_project(node.home, node.workspace, remote)
    world.script = DemoModel(token_seconds=0)
    return node


def version(node):
    return version_in((node.workspace / "basket.py").read_text())


class Phone(TelegramBot):
    """Each step waits for a message with the phrase `expect`, and returns all that the step brought."""

    async def send(self, text, expect):
        return await self._after(lambda: self.fake.say(text), expect)

    async def press(self, label, expect):
        asked = next(sent for sent in reversed(self.fake.sent) if label.english in sent.buttons)
        return await self._after(lambda: self.fake.press(asked, label.english), expect)

    async def _after(self, act, expect):
        before = len(self.fake.sent)
        act()

        def said():
            return "\n".join(sent.text for sent in self.fake.sent[before:])

        try:
            await self.node.until(lambda: says(said(), expect), expect.english)
        finally:
            print(said())  # pytest shows it if the journey failed
        return said()


async def test_a_race_on_telegram(shop):
    async with open_telegram() as telegram:
        account = {"token": telegram.token, "apiUrl": telegram.url, "allowFrom": [ALICE]}
        shop.configure(channels={"telegram": {"main": account}})
        phone = Phone(shop, telegram, "main")
        await shop.start_web()
        await shop.until(lambda: shop.service.output.count("link connected") == 2, "claw to connect")

        await phone.send("The total is wrong", Say.ONE_FILE_CHANGED)
        await phone.send("/undo", Say.ASK_REDO)
        said = await phone.send("/race Fix the total", Say.RACE_ASK)
        assert re.findall("[✓✗] (passed|failed)", said) == ["passed", "failed", "passed"]
        assert "Passes by deleting a test" in said and version(shop) == 0
        await phone.press(Phrase("Pick 1", ""), Say.ONE_FILE_CHANGED)
        assert version(shop) == 2


async def test_on_telegram(world, shop, remote):
    async with open_telegram() as telegram:
        account = {"token": telegram.token, "apiUrl": telegram.url, "allowFrom": [ALICE]}
        shop.configure(channels={"telegram": {"main": account}})
        phone, watch = Phone(shop, telegram, "main"), Watch(shop)
        await shop.start_web()
        await shop.until(lambda: shop.service.output.count("link connected") == 2, "claw to connect")

        assert "29.80" in await phone.send(f"The total is wrong {PROMPT}", Say.ONE_FILE_CHANGED)
        assert telegram.sent[-1].text == "1 file changed, +1 −1"
        assert list(telegram.sent[-1].buttons) == ["Diff", "Undo", "Check", "Commit"]
        assert version(shop) == 1
        assert "+    return sum(price * count" in await phone.press(Say.DIFF, Say.ONE_FILE_CHANGED)

        failed = await phone.press(Say.CHECK, Say.ASK_FIX)
        assert says(failed, Say.RUN_FAILED) and "0.30000000000000004 != 0.3" in failed
        await phone.press(Say.FIX_IT, Say.ONE_FILE_CHANGED)
        assert "test_whole_cents" in world.prompts[-1]
        assert version(shop) == 2

        assert "basket.py" in await phone.send("/undo", Say.ASK_REDO)
        assert version(shop) == 1
        await phone.send("/redo", Say.ASK_WHAT_NEXT)
        assert version(shop) == 2
        assert says(await phone.press(Say.CHECK, Say.ASK_COMMIT), Say.RUN_PASSED)

        assert str(remote) in await phone.press(Say.COMMIT, Say.ASK_PUSH)
        assert git(shop.home, shop.workspace, "status", "--short", "--branch").endswith("[ahead 1]")
        assert version_in(git(shop.home, remote, "show", "main:basket.py")) == 0
        await phone.press(Say.PUSH, Say.PUSHED)
        pushed = git(shop.home, remote, "show", "--name-only", "--format=%an: %s", "main")
        assert pushed == f"Demo User: {SUBJECTS['en'][2]}\n\nbasket.py"
        assert version_in(git(shop.home, remote, "show", "main:basket.py")) == 2
        assert git(shop.home, shop.workspace, "status", "--short", "--branch") == "## main...origin/main"

        # Successes and refusals alike leave no words in the log.
        await phone.send("/branch marker4branch", Say.ON_NEW_BRANCH)
        await phone.send("/diff marker4path", Say.NO_SUCH_PATH_OR_BRANCH)
        await phone.send("/commit marker4message", Say.NOTHING_TO_COMMIT)
        remote.rename(remote.with_name("gone"))
        await phone.send("/push", Say.ASK_PUSH)
        await phone.press(Say.PUSH, Say.REMOTE_FAILED)
        watch.look()
        assert await shop.stop() == 0
    assert not telegram.violations
    words = ["marker4", "basket", SUBJECTS["en"][2], "whole_cents", "unittest", "Demo User", str(remote)]
    assert leaks(watch.public(), words) == []


async def test_a_script_gets_its_answer_and_the_summarys_buttons_outlive_claw(shop, remote):
    shop.env["CLAW_WEB_TOKEN"] = token = "a-token-for-a-script-0123456789"

    async def start():
        http.base_url = (await shop.start_web()).partition("/#")[0]

    async def entry(is_wanted):
        with trio.fail_after(TIMEOUT):
            while True:
                entries = (await http.get(f"{chat}/entries")).json()["entries"]
                if found := next(filter(is_wanted, entries), None):
                    return found
                await trio.sleep(0.05)

    async def press(question, label, expect):
        [command] = [each["command"] for each in question["buttons"] if each["label"] == label.english]
        body = {"question": question["id"], "command": command}
        (await http.post(f"{chat}/presses", json=body)).raise_for_status()
        return await entry(lambda each: each["seq"] > question["seq"] and says(each["text"], expect))

    headers = {"authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=TIMEOUT) as http:
        await start()
        chat = "/api/chats/" + (await http.post("/api/chats")).json()["id"]
        await http.post(f"{chat}/messages", json={"id": "m1", "text": "The total is wrong"})
        summary = await entry(lambda each: each["buttons"])
        answer = await entry(lambda each: each["answers"] == "m1")
        assert "I fixed a bug" in answer["text"] and not says(answer["text"], Say.ONE_FILE_CHANGED)
        assert summary["optional"] and not summary["answers"] and summary["seq"] > answer["seq"]
        [listed] = (await http.get("/api/chats")).json()["chats"]
        assert not (listed["busy"] or listed["asking"])

        assert await shop.stop() == 0
        await start()
        assert "price * count" in (await press(summary, Say.DIFF, Say.ONE_FILE_CHANGED))["text"]
        await press(summary, Say.CHECK, Say.RUN_FAILED)
        await press(await press(summary, Say.COMMIT, Say.ASK_PUSH), Say.PUSH, Say.PUSHED)
        await press(summary, Say.UNDO, Say.UNDID)
    assert version(shop) == 0
    assert version_in(git(shop.home, remote, "show", "main:basket.py")) == 1
