from contextlib import closing

from claw.core.keys import ChatKey
from claw.store.database import Database
from claw.store.store import Store
from claw.store.thread_history import MAX_SAID, ThreadHistory

CHAT = ChatKey("im", "private", "alice")


def test_choices_and_each_agents_thread_outlive_a_restart(tmp_path):
    with closing(Database(tmp_path / "store")) as database:
        chats = Store(database).chats
        chats.set_overrides(CHAT, "direct", "claude")
        for thread, agent in (("a", "builtin"), ("b", "claude"), ("c", "claude")):
            chats.count_turn(CHAT, thread, "model", agent)
    with closing(Database(tmp_path / "store")) as database:
        chats = Store(database).chats
        assert chats.current_threads(CHAT) == {"builtin": "a", "claude": "c"}
        chats.start_afresh(CHAT)
        assert (chats.current_threads(CHAT), chats.overrides(CHAT)) == ({}, ("direct", "claude"))


def test_memories_keep_the_latest_and_go_with_their_thread():
    with closing(Database(":memory:")) as database:
        memories = ThreadHistory(database)
        for number in range(MAX_SAID + 1):
            memories.add("a", "user", str(number))
        assert [int(said.text) for said in memories.recent("a", 999)] == list(range(1, MAX_SAID + 1))
        Store(database).chats.forget_thread(CHAT, "a")
        assert memories.recent("a", 1) == []
