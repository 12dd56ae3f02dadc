"""Calls that a link makes on its own account, such as joining a room, and that no outbox would repeat."""

from collections.abc import Awaitable, Callable

import trio

from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.supervision import Backoff
from claw.links.sender import ChatApiError
from claw.net.errors import NetError

MAX_RUNNING = 64  # past this a new call is not started, and its caller asks again later
MAX_TRIES = 20  # over about ten minutes

Call = Callable[[], Awaitable[object]]


class BackgroundCalls:
    """Runs each call in a task of its own, so that a slow or failing one never holds up the connection."""

    def __init__(self, account: str, nursery: trio.Nursery) -> None:
        self._account = account
        self._nursery = nursery
        self._running: set[str] = set()

    def start(self, name: str, call: Call, on_failure: Callable[[], None] = lambda: None) -> None:
        """Try until the call works, is refused, or has failed too often. One of a name runs at a time."""

        async def run() -> None:
            if not await _keep_trying(call):
                log.warning("a link's own call failed for good", account=self._account)
                on_failure()
            self._running.remove(name)

        if name not in self._running and len(self._running) < MAX_RUNNING:
            self._running.add(name)
            self._nursery.start_soon(run)


async def _keep_trying(call: Call) -> bool:
    backoff = Backoff()
    for _ in range(MAX_TRIES):
        try:
            await call()
        except SendRefused:
            break
        except NetError:
            await trio.sleep(backoff.next_delay())
        except ChatApiError as error:
            if not error.is_temporary:
                break
            await trio.sleep(error.wait or backoff.next_delay())
        else:
            return True
    return False
