"""`python -m tests.soak.patched [BUG ...]`: `claw run` with the tap, other timeouts, and the named bugs."""

import math
import os
import sys
from functools import partial, partialmethod

import httpx
import trio

from claw.agents.acp import agent as acp
from claw.attachments.fetcher import Fetcher
from claw.chat import router
from claw.cli import main
from claw.core import supervision
from claw.delivery.pacing import ChatPacer
from claw.links import early_downloads, gateway, sender
from claw.links.clawmessenger import link as clawmessenger
from claw.links.clawmessenger.rongcloud.connection import Timing
from claw.links.dingtalk import api as dingtalk_api
from claw.links.dingtalk import connection as dingtalk
from claw.links.slack import connection as slack
from claw.links.telegram import link as telegram
from claw.links.telegram import polling
from claw.links.wechat import api as wechat_api
from claw.links.wechat import receiving as wechat
from claw.links.wecom import connection as wecom
from claw.links.wecom import link as wecom_link
from claw.links.wecom import wire as wecom_wire
from claw.store import pending_writes
from tests.soak import labels
from tests.soak.sabotage import BUGS
from tests.soak.tap import Tap, wrap

SEND_TIMEOUT = 4  # seconds


def hurry():
    """With the usual 45 s, the next kill would end every silence before claw had noticed it."""
    supervision.STEADY_AFTER = 0  # or a link that is cut this often would rest for a minute each time
    pending_writes.RETRY_EVERY = router.RETRY_EVERY = 1
    timing = Timing(ping=1, silence=5, publish=SEND_TIMEOUT)
    clawmessenger.ClawMessengerLink = partial(clawmessenger.ClawMessengerLink, timing=timing)
    timing = polling.Timing(poll=1, grace=4, call=SEND_TIMEOUT)
    telegram.TelegramLink = partial(telegram.TelegramLink, timing=timing)
    slack.PING_EVERY, slack.PONG_TIMEOUT, gateway.LOGIN_GAP = 1, 4, 1
    wechat.POLL, wechat.GRACE, wechat_api.TIMEOUT = 1, 4, SEND_TIMEOUT
    dingtalk.PING_EVERY, dingtalk.PONG_TIMEOUT = 1, 4
    dingtalk_api.TIMEOUT, dingtalk_api.THROTTLE_WAIT = SEND_TIMEOUT, 1
    wecom.PING_EVERY, wecom.ANSWER_TIMEOUT, wecom_wire.THROTTLE_WAIT = 1, SEND_TIMEOUT, 2
    early_downloads.KEEP_FOR = 10  # or the files that it keeps for a day would count as leaks
    wecom_link.LIMITS = {60.0: 10_000}
    wrap(ChatPacer, "_gap")(lambda gap, *args: min(gap(*args), 0.4))


def allow_for_a_busy_machine():
    """OpenCode needs seconds of CPU time to start, and several start at once."""
    acp.AcpTimeouts = partial(acp.AcpTimeouts, start=math.inf)


def label_previews():
    wrap(sender, "preview_markdown")(
        lambda write, *args: (markdown := write(*args)) and f"{markdown}\n\n{labels.PREVIEW}"
    )


def download_from_the_fake():
    """ClawMessenger's files must have public addresses, which here lead to the fake RongCloud."""

    async def resolve(host):
        return ["93.184.216.34"]  # only judged; nothing connects to it

    async def to_the_fake(request):
        request.url = httpx.URL(os.environ["CLAW_SERVER_URL"]).copy_with(path=request.url.path)

    def connect(addresses):
        return httpx.AsyncClient(trust_env=False, verify=False, event_hooks={"request": [to_the_fake]})

    Fetcher.__init__ = partialmethod(Fetcher.__init__, resolve=resolve, connect=connect)


def give_agents_room():
    """An agent that inherited claw's full disk would fail in ways of its own, each needing an excuse."""

    @wrap(trio.lowlevel, "open_process")
    async def _(open_process, argv, **named):
        return await open_process(
            ["/bin/sh", "-c", 'ulimit -S -f unlimited; exec "$@"', "sh", *argv], **named
        )


if __name__ == "__main__":
    hurry()
    allow_for_a_busy_machine()
    label_previews()
    download_from_the_fake()
    give_agents_room()
    Tap().install()
    for bug in sys.argv[1:]:
        BUGS[bug]()
    sys.argv[1:] = ["run"]
    main()
