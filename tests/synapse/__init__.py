"""A real Synapse on loopback, people played by matrix-nio, and a proxy that adds faults.

    async with open_matrix() as matrix:
        bot, alice = await matrix.register("bot"), await matrix.register("alice")
        ...  # give claw `bot.id`, `bot.token` and `matrix.proxy.url`
        room = await alice.create_room(bot, direct=True)
        await alice.say(room, "hello")
        [answer] = await eventually(lambda: alice.read(room, sender=bot))

A test that uses it needs the marker `synapse`, and `make test-matrix` installs what it starts.
"""

import itertools
from contextlib import asynccontextmanager

import trio

from tests.synapse.people import MatrixError, Message, Person
from tests.synapse.processes import SERVER_NAME, running_server
from tests.synapse.proxy import open_proxy

__all__ = ["Matrix", "MatrixError", "Message", "Person", "open_matrix"]

_numbers = itertools.count(1)


class Matrix:
    """One test's use of the shared server.

    `url` is Synapse's own address, and needs the real clock. `proxy.url` works with `idle_clock` too.
    """

    def __init__(self, server, proxy):
        self.url, self.proxy = server.url, proxy
        self.violations = []  # events that matrix-nio could not read
        self._server, self._number = server, next(_numbers)

    def id_of(self, name):
        return f"@{name}.{self._number}:{SERVER_NAME}"

    async def register(self, name, *, limited=False):
        """A new account, shown as `name.title()`. Only a `limited` one has Synapse's default rate limits."""
        person = Person(self.id_of(name), self._server, self.proxy.wake, self.violations)
        await person.register(name.title())
        if not limited:
            await trio.to_thread.run_sync(self._server.lift_rate_limits, person.id)
        return person


@asynccontextmanager
async def open_matrix():
    server = await trio.to_thread.run_sync(running_server)
    async with open_proxy(server.url) as proxy:
        matrix = Matrix(server, proxy)
        yield matrix
    assert not matrix.violations
