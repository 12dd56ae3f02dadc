"""Starting the web chat: with claw, or when `claw web`, the settings, a webhook or a script needs it."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from claw.app.health import health
from claw.app.reloading import Reloader
from claw.app.tree import Account, App
from claw.chat.access import Policy
from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.core.log import Public, log
from claw.store.database import StoreError
from claw.web import startup

if TYPE_CHECKING:
    from claw.web.link import WebLink


class WebChatStarter:
    """Adds the web chat to the app when it is first wanted, and keeps it on the port that the settings name.

    Until then none of its libraries is imported. From then on it stays until claw stops.
    """

    def __init__(
        self, app: App, environ: Mapping[str, str] = os.environ, reloader: Reloader | None = None
    ) -> None:
        self._app = app
        self._environ = environ
        self._reloader = reloader  # through which Settings changes the config file
        self._link: WebLink | None = None
        self._listener: socket.socket | None = None
        self._asked_port: int | None = None  # that the listener was opened with, which may be 0
        self._trouble: str | None = None  # why the port in the settings is not open

    def start(self) -> int:
        """Return the port, which takes connections from now on. Raises `ClawError`."""
        port = self._app.services.settings.web.port
        if self._listener is None or port not in (self._asked_port, _port_of(self._listener)):
            last, self._listener = self._listener, startup.listen(port)
            self._ensure_link().move_to(self._listener)
            if last:
                last.close()
        self._asked_port, self._trouble = port, None
        return _port_of(self._listener)

    def answer_request(self) -> None:
        """Called every second: start or move the web chat if that is due, and answer `claw web`."""
        services = self._app.services
        with suppress(StoreError):  # `claw web` then times out, and the status says why
            request = startup.pending_request(services.store)
            is_wanted = request or self._link or services.settings.starts_with_web
            if not (is_wanted or services.store.web_chats.is_needed(WEB)):
                return
            try:
                answer = startup.StartAnswer(request or "", self.start())
            except ClawError as error:
                answer = startup.StartAnswer(request or "", trouble=str(error))
                self._keep_trying(answer.trouble)
            if request:
                startup.answer_request(services.store, answer)

    def close(self) -> None:
        if self._listener:
            self._listener.close()

    def _keep_trying(self, trouble: str) -> None:
        """Unless only `claw web` asked: its user has been told, and claw works without the page."""
        services = self._app.services
        if not (
            self._listener or services.settings.starts_with_web or services.store.web_chats.is_needed(WEB)
        ):
            self._trouble = None
            return
        if self._listener:
            trouble += f" Meanwhile it stays on port {_port_of(self._listener)}."
        if trouble != self._trouble:
            log.warning("the web port cannot be opened", reason=Public(trouble))
        self._trouble = trouble
        self._ensure_link()  # it carries the trouble to `claw status`, and scripts need no port

    def _ensure_link(self) -> "WebLink":
        if self._link is None:
            from claw.web.context import WebContext
            from claw.web.link import WebLink
            from claw.web.setup.state import SetupState

            app = self._app
            context = WebContext(
                services=app.services,
                route=app.router.route,
                health=partial(health, app),
                environ=self._environ,
                setup=SetupState(self._reloader),
            )
            link = self._link = WebLink(context, None)
            app.add(WEB, Account(link, Policy((startup.USER,)), link.download, warning=lambda: self._trouble))
        return self._link


def _port_of(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])
