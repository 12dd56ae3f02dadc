"""The actor that owns a running race: it feeds events to the rules, and starts the tasks they ask for."""

from collections.abc import Awaitable, Callable

import trio

from claw.chat.race.rules import Event, Race, Started, Task, step
from claw.core.mailbox import Mailbox
from claw.core.roundtable import MAX_SEATS

Perform = Callable[[Race, Task], Awaitable[Event]]


class RaceActor:
    """Runs one race until its results are in. From then on the race is only a record in the store."""

    def __init__(self, race: Race, perform: Perform, on_change: Callable[[], None]) -> None:
        self.race = race
        self._perform = perform
        self._on_change = on_change
        self._mailbox = Mailbox[Event](MAX_SEATS)  # an entrant has one task at a time

    async def serve(self) -> None:
        """Cancelling it ends every task."""
        async with trio.open_nursery() as nursery:
            with self._mailbox:
                self._mailbox.send_nowait(Started())
                async for event in self._mailbox:
                    self.race, effects = step(self.race, event)
                    self._on_change()
                    if self.race.phase in ("finished", "over"):
                        return
                    for task in effects:
                        assert isinstance(task, Task)
                        nursery.start_soon(self._run, self.race, task)

    async def _run(self, race: Race, task: Task) -> None:
        await self._mailbox.notify(await self._perform(race, task))
