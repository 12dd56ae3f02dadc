"""Schedules: the `/schedule` command, the tool that proposes one, and the actor that runs them."""
