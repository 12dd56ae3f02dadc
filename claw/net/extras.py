"""Imports the HTTP client without the optional parts that claw never uses."""

import sys
from importlib import import_module

# Wherever these are installed, httpx loads them for its own command line, and httpcore for HTTP/2 and
# asyncio. They would hold several MiB for good.
_UNUSED = ("pygments", "rich", "h2", "anyio")


def import_http_client() -> None:
    """Call it before anything else imports httpx. Afterwards the extras can be imported as usual."""
    hidden = [name for name in _UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # to Python, None means "not installed"
    try:
        import_module("httpx")
        import_module("httpcore")
    finally:
        for name in hidden:
            del sys.modules[name]
