"""Turns through a bridge, claw or the Node stack, timed at the fake IM's socket."""

import itertools
import json
import shutil

from bench import baseline
from bench.figures import Timing
from claw.config.paths import PROFILES_NAME
from tests.e2e.harness import TEXT_CLASSES, TIMEOUT

LIKE_BASELINE = {"hide": [], "undo": False}  # the Node stack hides nothing, and takes no checkpoints


async def start_claw(world, *, program=None, profile=None, **config):
    """With its default settings, but for those in `config`."""
    env = {"CLAW_CODEX_BIN": str(program)} if program else {}
    node = world.node(config={"allowFrom": ["*"], **config}, env=env)
    if profile:
        node.configure(routingMode="direct", externalCodingProfile="agent")
        profiles = {"profiles": [{"name": "agent", "enabled": True, **profile}]}
        node.config_file.with_name(PROFILES_NAME).write_text(json.dumps(profiles))
    await node.start()
    return Bridge(node)


async def start_baseline(world, *flags):
    node = world.node(executable=shutil.which("node"), env={"NODE_PATH": str(baseline.PACKAGES)})
    im = world.im
    node.service = await node.spawn(baseline.SCRIPT, im.navi_url, im.appkey, node.config["token"], *flags)
    await node.until(lambda: "ready\n" in node.service.output, "the baseline to connect")
    return Bridge(node)


class Bridge:
    """A running claw or Node stack, whose turns are timed from the IM's side."""

    def __init__(self, node):
        self.node, self.service = node, node.service
        self._im, self._id = node.world.im, node.id
        self._users = (f"user{number}" for number in itertools.count())
        self._user = None

    async def turn(self, prompt, *, new_chat=False, replies=1, timeout=TIMEOUT):
        if new_chat:
            self._user = next(self._users)
        start = len(self._im.trace)

        def frames(*classes):
            return [
                frame
                for frame in self._im.trace[start:]
                if frame.user == self._id and frame.decoded.get("body", {}).get("classname") in classes
            ]

        await self._im.push(self._id, self._user, {"content": prompt})
        await self._im.until(lambda: frames(*TEXT_CLASSES)[replies:], timeout)
        pushed, *sent = frames(*TEXT_CLASSES)
        texts = [_content(frame)["content"] for frame in sent]
        assert len(sent) == replies, texts
        answer = sent[0]
        first = min([answer.at, *(frame.at for frame in frames("chat_stream") if _content(frame)["text"])])
        return Timing.of(pushed.at, first, answer.at, texts[0], (sent[-1].at, texts[-1]))


def _content(frame):
    return json.loads(frame.decoded["body"]["content"])
