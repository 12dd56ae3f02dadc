import os

from claw.service.installed import installed_build


def test_a_build_changes_with_the_code_and_with_nothing_else(tmp_path):
    (tmp_path / "web/__pycache__").mkdir(parents=True)
    (code := tmp_path / "web/page.js").write_text("one")
    first = installed_build(tmp_path)
    os.utime(code, (1, 1))
    (tmp_path / "web/__pycache__/link.pyc").write_text("compiled")
    assert installed_build(tmp_path) == first
    code.write_text("two")
    assert installed_build(tmp_path) != first
