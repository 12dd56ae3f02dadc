"""TEMPORARY: the old names of `claw.web.startup`."""

from claw.web import startup

USER, listen, sign_in_link = startup.USER, startup.listen, startup.sign_in_link  # TEMPORARY
ask, pending, withdraw = startup.request_start, startup.pending_request, startup.withdraw_request  # TEMPORARY
answer, answer_to = startup.answer_request, startup.answer_to  # TEMPORARY
Answer = startup.StartAnswer  # TEMPORARY
