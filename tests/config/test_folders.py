import pytest

from claw.config.folders import suggested_check


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, ""),
        ({"Makefile": "test := 1\nall:\n"}, ""),
        ({"Makefile": "\ufefftest: all\r\n", "Cargo.toml": ""}, "make test"),
        ({"package.json": '{"scripts": {"test": "rm -r ~"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, ""),
        ({"package.json": "[1", "Cargo.toml": ""}, "cargo test"),
        ({"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, "uv run pytest -q"),
        ({"tests/test_shop.py": ""}, "pytest -q"),
    ],
)
def test_a_check_is_suggested_by_the_projects_files(tmp_path, files, check):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert suggested_check(tmp_path) == check
