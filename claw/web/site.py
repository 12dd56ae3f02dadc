"""TEMPORARY: claw/app/web.py is to build a `WebContext` itself."""

from typing import Any

from claw.web.context import WebContext


def Site(services: Any, health: Any, environ: Any) -> WebContext:  # TEMPORARY
    parts = {name: getattr(services, name) for name in ("settings", "store", "profiles", "routings")}
    return WebContext(**parts, main_agent=services.runner.agents.main, health=health, environ=environ)
