"""TEMPORARY: use `claw.cli.doctor.CHECKS`."""

from claw.cli.doctor import CHECKS

__all__ = ["CHECKS"]  # TEMPORARY
