"""The only place where actors are wired together."""

from claw.app.tree import Account, App

__all__ = ["Account", "App"]
