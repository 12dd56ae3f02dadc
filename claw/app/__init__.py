"""The only place where actors are wired together."""

from claw.app.accounts import Account
from claw.app.tree import App

__all__ = ["Account", "App"]
