"""The last moment of a restart by itself. `tests/e2e/test_restart.py` has the wait before it."""

import threading
from unittest.mock import Mock

from claw.app.self_restart import Checked
from claw.cli import run
from claw.config.changes import stamp_of
from claw.config.paths import Paths
from claw.service import when_idle


def test_a_file_that_changes_while_claw_stops_is_not_loaded(tmp_path, monkeypatch):
    paths, served = Paths(tmp_path / "claw.json"), []
    paths.config.write_text('{"lang": "en"}')

    async def serve(settings, *_):
        served.append(settings.lang)
        checked = Checked(stamp_of(paths.config), settings)
        if len(served) == 1:
            when_idle.restart_due.set()
            paths.config.write_text('{"lang": "zh", "allowFrom": ["*"]}')
        return checked

    monkeypatch.delenv("CLAW_LANG", raising=False)
    monkeypatch.setattr(when_idle, "restart_due", threading.Event())
    monkeypatch.setattr(when_idle, "listen_for_restart_signal", Mock())
    monkeypatch.setattr(run, "run_app", serve)
    monkeypatch.setattr(run, "_become_new_claw", replaced := Mock())
    run._serve(paths, terminal=True)
    assert served == ["en", "en"] and not replaced.called
