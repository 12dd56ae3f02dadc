"""Turning the web chat on, at the start or later."""

import os
import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial

from claw.app.health import health
from claw.app.tree import Account, App
from claw.chat.access import Policy
from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.store.database import StoreError
from claw.web import switch


class WebSwitch:
    """Adds the web chat to the app when it is first wanted. Until then none of its libraries is imported."""

    def __init__(self, app: App, environ: Mapping[str, str] = os.environ) -> None:
        self._app = app
        self._environ = environ
        self._listener: socket.socket | None = None

    def turn_on(self) -> int:
        """Return the port, which takes connections from now on. Raises `ClawError`."""
        if self._listener is None:
            services = self._app.services
            with ExitStack() as on_failure:
                listener = on_failure.enter_context(switch.listen(services.settings.web.port))
                from claw.web.link import WebLink
                from claw.web.site import Site

                link = WebLink(Site(services, partial(health, self._app), self._environ), listener)
                self._app.add(WEB, Account(link, Policy((switch.USER,)), link.download))
                on_failure.pop_all()
            self._listener = listener
        return int(self._listener.getsockname()[1])

    def look(self) -> None:
        """Answer `claw web`, if it is waiting."""
        store = self._app.services.store
        with suppress(StoreError):
            if request := switch.pending(store):
                try:
                    answer = switch.Answer(request, self.turn_on())
                except ClawError as error:
                    answer = switch.Answer(request, trouble=str(error))
                switch.answer(store, answer)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
