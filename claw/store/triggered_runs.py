"""The daily count of the runs of schedules and webhooks, and the news that a run has ended."""

from datetime import date

from claw.core.keys import ChatKey
from claw.core.supervision import Wakeup
from claw.store.database import Database, StaleRows


class TriggeredRuns:
    """Counts the turns that schedules and webhooks have started today, by the machine's calendar."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self.ended = Wakeup()  # for the scheduler. The transaction that rang it may yet be rolled back

    def count_today(self) -> int:
        return int(self._db.scalar("SELECT total(turns) FROM daily_runs WHERE day = ?", _today()))

    def count(self, chat: ChatKey) -> None:
        sql = "INSERT INTO daily_runs VALUES (?, ?, 1, 0) ON CONFLICT DO UPDATE SET turns = turns + 1"
        self._db.write(sql, _today(), chat)

    def note_capped(self, chat: ChatKey) -> bool:
        """Note that the cap has kept a run from this chat. False if that has happened before today."""
        sql = "INSERT INTO daily_runs VALUES (?, ?, 0, 1) ON CONFLICT DO UPDATE SET is_told = 1"
        return bool(self._db.write(f"{sql} WHERE NOT is_told", _today(), chat))

    def stale_rows(self) -> list[StaleRows]:
        """Yesterday stays, in case the clock goes back."""
        find = "SELECT DISTINCT day FROM daily_runs WHERE day < ?"
        return [StaleRows(find, (_today() - 1,), "DELETE FROM daily_runs WHERE day = ?")]


def _today() -> int:
    return date.today().toordinal()
