"""Moved to `claw.delivery.markdown`."""

from claw.delivery.markdown import code_block, fence_for  # TEMPORARY

__all__ = ["code_block", "fence_for"]
