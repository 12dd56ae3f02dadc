"""`python -m tests.soak.patched BREAK run`: claw, quicker to give up on a silent IM, and broken as named."""

import sys
from contextlib import suppress
from functools import partial
from unittest.mock import patch

from claw.chat.access import Roster
from claw.cli import main
from claw.core import supervision
from claw.core.link import SendLater
from claw.delivery.outbox import Outbox
from claw.links.clawmessenger import link as clawmessenger
from claw.links.clawmessenger.rongcloud.connection import Timing
from claw.links.telegram import link as telegram
from claw.links.telegram import polling
from claw.store.messages import Messages
from tests.interruptions import CLOCK, exact_clock


def hurry():
    """With the usual 45 s, the next kill would end every silence before claw had noticed it."""
    supervision.STEADY_AFTER = 0  # or a link that is cut this often would rest for a minute each time
    timing = Timing(ping=1, silence=5, publish=4)
    clawmessenger.ClawMessengerLink = partial(clawmessenger.ClawMessengerLink, timing=timing)
    timing = polling.Timing(poll=1, grace=4, call=4)
    telegram.TelegramLink = partial(telegram.TelegramLink, timing=timing)


def break_deduplication():
    record = Messages.record

    def forget_and_record(self, event):
        self._db.write("DELETE FROM messages WHERE id = ?", event.ref.id)
        return record(self, event)

    Messages.record = forget_and_record


def break_outbox():
    hand_over = Outbox._hand_over

    async def try_once(self, chat, item):
        with suppress(SendLater):
            return await hand_over(self, chat, item)

    Outbox._hand_over = try_once


def break_gate():
    Roster.allows = lambda self, user: True


BREAKS = {
    "nothing": lambda: None,
    "deduplication": break_deduplication,
    "outbox": break_outbox,
    "gate": break_gate,
}

if __name__ == "__main__":
    hurry()
    patch(CLOCK, exact_clock).start()
    BREAKS[sys.argv.pop(1)]()
    main()
