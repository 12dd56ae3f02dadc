import time

from claw.app import Account
from claw.chat.access import Policy
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from tests.fakes.world import FakeLink
from tests.web.rig import eventually, open_rig


async def test_stop_ends_only_the_task_that_was_shown_and_its_chat_is_told(store, tmp_path):
    link, chat = FakeLink(), ChatKey("im", "private", "bob")
    async with open_rig(store, tmp_path, accounts={"im": Account(link, Policy(("alice", "bob")))}) as rig:

        async def start(text):
            await link.port.hand_on(Message(chat=chat, ref=MessageRef(text, "bob", time.time()), text=text))
            await eventually(lambda: text in rig.agent.prompts)
            answer = await rig.http.get("/api/overview")
            assert text not in answer.text
            [busy] = answer.json()["chats"]
            assert (busy["state"], busy["queued"], busy["chat"]["owner"]) == ("running", 0, False)
            return {"address": busy["chat"]["address"], "task": busy["task"]}

        first = await start("hang one")
        assert (await rig.http.post("/api/overview/stop", json=first)).status_code == 200
        await eventually(lambda: any("Stopped" in text for text in link.texts("bob")))
        second = await start("hang two")
        assert (await rig.http.post("/api/overview/stop", json=first)).status_code == 409
        assert rig.agent.running

        rig.app.services.policies["im"] = Policy(("alice",))  # its sender's task goes on
        assert (await rig.http.post("/api/overview/stop", json=second)).status_code == 200
        await eventually(lambda: not rig.agent.running)
        assert (await rig.http.patch("/api/schedules/none", json={"paused": True})).status_code == 404
