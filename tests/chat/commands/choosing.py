"""What the tests of `/agent`, `/model`, `/sessions` and `/project` share."""

import trio

from claw.core.features import ModelOffer
from claw.core.turns import AgentError, Failure
from tests.chat.rig import offers
from tests.fakes import world as fakes


class Offering(fakes.FakeAgent):
    """Lists its models and names its threads, unless its `mood` is "hangs" or "fails"."""

    def __init__(self, *models, first_thread=1):
        super().__init__()
        self.models, self.titles, self.mood = list(models), {}, "answers"
        self._threads = iter(range(first_thread, first_thread + 40))

    async def _answer(self, answer):
        await trio.sleep(3600 if self.mood == "hangs" else 0)
        if self.mood == "fails":
            raise AgentError(Failure.NOT_INSTALLED)
        return answer

    async def list_models(self, request):
        return await self._answer(self.models)

    async def thread_titles(self, request, threads):
        return await self._answer(self.titles)

    async def recent_threads(self, folder):
        return await self._answer(self.recent)


def codex():
    return Offering(
        ModelOffer("small", efforts=("low", "high"), is_default=True),
        ModelOffer("big", efforts=("high", "xhigh")),
    )


def add_agents(monkeypatch, **others):
    """The next world has these agents besides its main one."""
    agents = fakes.FakeAgents
    monkeypatch.setattr(fakes, "FakeAgents", lambda main: agents(main, **others))


def with_buttons():
    return fakes.FakeLink(buttons=True)


def labels(world, back=1):
    return [button.label for button in offers(world)[-back].buttons]


def command_of(world, label):
    """What the latest button whose label starts so would type."""
    buttons = (button for offer in reversed(offers(world)) for button in offer.buttons)
    command = next(each.command for each in buttons if each.label.removeprefix("✓ ").startswith(label))
    assert len(command.encode()) <= 64
    return command


async def press(world, label, **fields):
    return "\n".join(await world.ask(command_of(world, label), pressed=True, **fields))
