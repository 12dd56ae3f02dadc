from claw.system import locks
from claw.system.locks import is_locked, try_lock


def test_a_lock_has_one_holder_and_ends_with_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOCK_RETRY_EVERY", 0)
    path = tmp_path / "pid"
    assert not is_locked(path)
    with path.open("w") as first, path.open("w") as second:
        assert not is_locked(path)
        assert try_lock(first.fileno())
        assert is_locked(path) and not try_lock(second.fileno())
        first.close()
        assert not is_locked(path) and try_lock(second.fileno())
