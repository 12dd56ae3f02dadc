import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw.config.file import read_config, update_config
from claw.core.errors import ClawError, ConfigError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "claw.json"


@pytest.mark.parametrize(("data", "read"), [(b'\xef\xbb\xbf{\r\n"a": 1\r\n}\r\n', {"a": 1}), (b"\n", {})])
def test_a_file_is_read_as_editors_save_it(path, data, read):
    path.write_bytes(data)
    assert read_config(path) == read


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('{\n "token": "secret"，\n}'.encode(), "line 2, column 19"),
        ('{"token": "secret"}'.encode("utf-16"), "not UTF-8"),
        (b'["secret"]', "JSON object"),
        (b'{"version": 2}', "format version 2.*Upgrade"),
        (b'{"version": "one"}', "whole number"),
        (b"[" * 100_000, "too deeply"),
        (b" " * 2_000_000, "over 1 MiB"),
        (b'{"token": "secret", "token": "other"}', "'token' twice"),
        (b'```json\n{"token": "secret"}\n```', "line 1, column 1.*fence"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_explained_and_never_overwritten(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(ConfigError, match=cause) as caught:
        update_config(path, {"token": "new"})
    assert "secret" not in str(caught.value)
    assert path.read_bytes() == data


def test_saving_keeps_other_keys_and_their_order(path):
    path.write_text('{"z": {"名": [1, "\\ud800"]}, "Token": "old", "a": null}')
    update_config(path, {"token": "new", "appKey": "k"})
    assert list(json.loads(path.read_text()).items()) == [
        ("z", {"名": [1, "\ud800"]}),
        ("token", "new"),
        ("a", None),
        ("appKey", "k"),
        ("version", 1),
    ]
    assert "名" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_every_new_folder_is_private(tmp_path):
    tmp_path.chmod(0o755)
    update_config(tmp_path / "a/b/claw.json", {})
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in (".", "a", "a/b")] == [0o755, 0o700, 0o700]


def test_a_symlinked_config_stays_a_symlink(path, tmp_path):
    path.symlink_to("dotfiles/claw.json")
    update_config(path, {"lang": "zh"})
    assert path.is_symlink()
    assert read_config(tmp_path / "dotfiles/claw.json")["lang"] == "zh"


def test_a_full_disk_leaves_the_old_file_and_no_litter(path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("{}")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ClawError, match="No space left"):
        update_config(path, {"token": "new"})
    assert (path.read_text(), list(path.parent.iterdir())) == ("{}", [path])


def test_saves_from_several_threads_do_not_undo_each_other(path):
    keys = [f"key{number}" for number in range(8)]
    with ThreadPoolExecutor(len(keys)) as threads:
        list(threads.map(lambda key: update_config(path, {key: 1}), keys))
    assert read_config(path).keys() == {*keys, "version"}
