"""Starting the web chat, with claw or when `claw web` asks for it."""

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
from claw.web import startup


class WebChatStarter:
    """Adds the web chat to the app when it is first wanted. Until then none of its libraries is imported."""

    def __init__(self, app: App, environ: Mapping[str, str] = os.environ) -> None:
        self._app = app
        self._environ = environ
        self._listener: socket.socket | None = None

    def start(self) -> int:
        """Return the port, which takes connections from now on. Raises `ClawError`."""
        if self._listener is None:
            services = self._app.services
            with ExitStack() as on_failure:
                listener = on_failure.enter_context(startup.listen(services.settings.web.port))
                from claw.web.context import WebContext
                from claw.web.link import WebLink

                context = WebContext(
                    settings=services.settings,
                    store=services.store,
                    profiles=services.profiles,
                    routings=services.routings,
                    main_agent=services.pool.agents.main,
                    health=partial(health, self._app),
                    environ=self._environ,
                )
                link = WebLink(context, listener)
                self._app.add(WEB, Account(link, Policy((startup.USER,)), link.download))
                on_failure.pop_all()
            self._listener = listener
        return int(self._listener.getsockname()[1])

    def answer_request(self) -> None:
        """Answer `claw web`, if it is waiting."""
        store = self._app.services.store
        with suppress(StoreError):  # `claw web` then times out, and the status says why
            if request := startup.pending_request(store):
                try:
                    answer = startup.StartAnswer(request, self.start())
                except ClawError as error:
                    answer = startup.StartAnswer(request, trouble=str(error))
                startup.answer_request(store, answer)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
