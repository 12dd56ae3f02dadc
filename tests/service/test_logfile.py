import json
from contextlib import closing

from claw.core.log import log
from claw.service import logs
from claw.service.logfile import Tail


def write(path, numbers):
    with logs.open_logs(path, "info", terminal=False):
        for number in numbers:
            log.info("event", number=number)


def numbers(lines):
    return [json.loads(line)["fields"]["number"] for line in lines]


def test_following_misses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", 1000)
    path = tmp_path / "claw.log"
    with closing(Tail(path)) as tail:
        assert tail.last(5) == []
        for batch in (range(3), range(3, 25), range(0), range(25, 30)):  # the second rotates twice
            write(path, batch)
            assert numbers(tail.new_lines()) == list(batch)
        path.unlink()
        assert tail.new_lines() == []
        path.write_bytes(b"whole\nha")
        assert tail.new_lines() == [b"whole"]
        with path.open("ab") as file:
            file.write(b"lf\n")
        assert tail.new_lines() == [b"half"]
        path.write_bytes(b"cut\n")
        assert tail.new_lines() == [b"cut"]
