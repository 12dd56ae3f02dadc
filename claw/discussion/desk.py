from claw.discussion.router import DiscussionRouter as Desk  # TEMPORARY

__all__ = ["Desk"]
