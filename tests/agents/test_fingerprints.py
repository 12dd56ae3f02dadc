"""Which changes on disk make claw ask an agent for its commands again."""

import shutil

import pytest

from claw.agents import fingerprints
from claw.agents.fingerprints import fingerprint


@pytest.mark.parametrize(
    ("change", "is_noticed"),
    [
        (lambda root: (root / "skills/new.md").touch(), True),
        (lambda root: (root / "elsewhere/SKILL.md").write_text("longer"), True),
        (lambda root: (root / "elsewhere/SKILL.md").rename(root / "elsewhere/other.md"), True),
        (lambda root: shutil.rmtree(root / "skills"), True),
        (lambda root: (root / "settings").touch(), True),
        (lambda root: (root / "elsewhere/run.log").touch(), False),
    ],
)
async def test_a_changed_definition_is_noticed_even_behind_a_link(tmp_path, change, is_noticed):
    for name in ("skills", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/SKILL.md").write_text("old")
    for name, target in {"linked": "../elsewhere", "loop": ".", "broken": "absent"}.items():
        (tmp_path / "skills" / name).symlink_to(target)
    paths = [tmp_path / "skills", tmp_path / "settings"]
    before = await fingerprint(paths)
    change(tmp_path)
    assert (await fingerprint(paths) != before) == is_noticed


async def test_too_many_files_always_count_as_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "MAX_ENTRIES", 1)
    for name in ("a.md", "b.md"):
        (tmp_path / name).touch()
    assert await fingerprint([tmp_path]) != await fingerprint([tmp_path])
