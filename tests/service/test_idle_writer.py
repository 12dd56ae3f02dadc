import json

import trio
import trio.testing

from claw.core.log import log
from claw.service.logs import MAX_HELD, open_logs


def test_routine_lines_wait_for_an_idle_moment_and_none_is_lost(tmp_path):
    path = tmp_path / "claw.log"

    def events():
        return [json.loads(line)["event"] for line in path.read_text().splitlines()]

    async def main():
        log.info("one")
        await trio.lowlevel.checkpoint()
        assert events() == []
        await trio.testing.wait_all_tasks_blocked(cushion=0.01)
        assert events() == ["one"]
        log.info("two")
        log.warning("three")
        assert events() == ["one", "two", "three"]
        for _ in range(MAX_HELD + 1):
            log.info("flood")
        assert events().count("flood") == MAX_HELD + 1
        log.info("last")

    with open_logs(path, "info", terminal=False) as writer:
        trio.run(main, instruments=[writer])
        assert events()[-1] == "last"
