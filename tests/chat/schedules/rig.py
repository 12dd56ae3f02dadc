"""What the tests of schedules share."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.chat.rig import offers
from tests.fakes.world import FakeAgent, FakeLink, open_world
from tests.phrases import says

ZONE = "Asia/Shanghai"
FRIDAY_8_58 = datetime(2027, 1, 1, 8, 58, tzinfo=ZoneInfo(ZONE)).timestamp()
DAY = 86400


class Proposer(FakeAgent):
    """Takes "propose JSON", and answers with the tool's result."""

    def __init__(self):
        super().__init__()
        self.results = []

    async def _act(self, prompt, emit):
        if not prompt.startswith("propose "):
            return await super()._act(prompt, emit)
        [tool] = [tool for tool in self.requests[-1].tools if tool.name == "propose_schedule"]
        self.results.append(await tool.call(json.loads(prompt.splitlines()[0].removeprefix("propose "))))
        return self.results[-1].text


def open_chat(*, buttons=True, agent=None, **options):
    options.setdefault("time_zone", ZONE)
    return open_world(link=FakeLink(buttons=buttons), agent=agent or Proposer(), **options)


async def make(world, typed, **fields):
    """Send `/schedule …`, and return the new schedule's id."""
    await world.ask(f"/schedule {typed}", **fields)
    return world.store.schedules.confirmed()[-1].id


async def propose(world, sender="alice", group=None, **arguments):
    await world.ask(f"propose {json.dumps(arguments)}", sender=sender, group=group)
    return world.agent.results[-1]


def tasks(world):
    """What the agent has been asked, without claw's notes."""
    return [prompt.partition("\n\n[")[0] for prompt in world.agent.prompts]


def told(world, phrase, **values):
    """How often."""
    texts = [*world.link.texts(), *(offer.markdown for offer in offers(world))]
    return sum(says(text, phrase, **values) for text in texts)


def senders(world):
    """Whose rights each run has had."""
    rows = world.store.database.read(
        "SELECT sender FROM messages WHERE id GLOB 'press:run:*' ORDER BY seen_at"
    )
    return [sender for (sender,) in rows]
