"""A profile whose command is a few lines of Python, and a turn on it."""

import sys
from contextlib import closing

from claw.agents.command.agent import CommandAgent
from claw.config.profiles import Profile
from claw.core.turns import TextDelta, TextDropped, TurnRequest, TurnStarted, Workspace
from claw.store.database import Database
from claw.store.thread_history import ThreadHistory

ECHO = "print(sys.argv[1])"


def script(code, *args, **fields):
    argv = ("-S", "-c", f"import os, signal, sys\n{code}", *args)
    return Profile(**{"name": "tool", "enabled": True, "command": sys.executable, "args": argv, **fields})


class Chat:
    """One thread. Each turn gets a new agent and opens the store anew, as after a restart."""

    def __init__(self, folder, profile, environ=None):
        self.folder = folder
        self.profile = profile
        self.environ = environ or {}
        self.thread = None
        self.events = []
        self.on_event = lambda event: None

    def agent(self, history):
        return CommandAgent(self.profile, self.environ, history)

    async def say(self, prompt="hi", **fields):
        self.events.clear()
        request = TurnRequest(prompt, Workspace(self.folder), self.thread, **fields)
        with closing(Database(str(self.folder / "store.db"))) as database:
            return await self.agent(ThreadHistory(database)).run_turn(request, self._note)

    @property
    def preview(self):
        shown = ""
        for event in self.events:
            if isinstance(event, TextDelta | TextDropped):
                shown = shown + event.text if isinstance(event, TextDelta) else ""
        return shown

    def _note(self, event):
        if isinstance(event, TurnStarted):
            self.thread = event.thread
        self.events.append(event)
        self.on_event(event)
