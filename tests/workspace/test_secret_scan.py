import pytest

from claw.workspace.secret_scan import secret_lines

RANDOM = "q7Zp2" * 10  # the samples are put together here, so that no scanner takes this file for a leak


@pytest.mark.parametrize(
    "line",
    [
        f"key = AKIA{RANDOM[:16].upper()}",
        f"ghp_{RANDOM[:36]}",
        f"OPENAI=sk-{RANDOM}",
        f"url = postgres://app:{RANDOM[:12]}@db/app",
        f'"apiKey": "{RANDOM[:20]}"',
        "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    ],
)
def test_a_secret_is_found_with_its_line(line):
    assert list(secret_lines(f"first\r\n{line}\r\nlast".encode())) == [2]


@pytest.mark.parametrize(
    "line",
    [
        'password = os.environ["PASSWORD"]',
        'token = "${TOKEN_FROM_CI_1}"',
        'api_key = "your-key-goes-here-1"',
        "https://example.com:8080/a@b",
        "a task-list-with-a-rather-long-name-of-many-words",
    ],
)
def test_ordinary_code_is_not(line):
    assert secret_lines(f"{line}\n".encode()) == {}
