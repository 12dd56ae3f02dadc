"""The same turns through a running claw, timed at the fake IM's socket."""

from tests.e2e.harness import TEXT_CLASSES


class BridgedCodex:
    def __init__(self, node):
        self._chat, self._trace = node.chat(), node.world.im.trace

    async def new_thread(self):
        await self._chat.ask("/new")

    async def turn(self, prompt):
        """Return when the IM pushed the message, and when it received the answer."""
        start = len(self._trace)
        answer = await self._chat.ask(prompt)
        assert answer == f"echo: {prompt}", answer
        pushed, answered = (
            frame.at
            for frame in self._trace[start:]
            if frame.decoded.get("body", {}).get("classname") in TEXT_CLASSES
        )
        return pushed, answered
