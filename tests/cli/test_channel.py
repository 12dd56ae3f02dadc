"""`claw channel`, with a kind of link that only this test knows. The real ones are in `tests/e2e`."""

import pytest
from msgspec.structs import asdict

from claw.cli import channel
from claw.core.link import Abilities
from claw.links import kinds
from claw.links.description import ChannelKind
from tests.cli.rig import claw
from tests.config.test_channels import PIGEON


@pytest.fixture(autouse=True)
def pigeon(bare_environ, monkeypatch):
    async def verify(bot):
        return f"loft\x1b{bot.credential('loft')}"

    kind = ChannelKind(**asdict(PIGEON), abilities=Abilities(), make_link=None, verify=verify)
    monkeypatch.setattr(kinds, "CHANNEL_KINDS", (kind,))
    monkeypatch.setattr(channel, "CHANNEL_KINDS", (kind,))


def test_a_bot_is_added_renewed_listed_and_removed():
    assert "Added pigeon:main, the bot loft77," in claw("channel", "add", "pigeon", typed="77\nold\n").output
    assert "Renewed the credentials" in claw("channel", "add", "pigeon", typed="77\nnew\n").output
    assert claw("channel", "list").output == "pigeon:main\thttp://127.0.0.1:9\tclaw is stopped\n"
    assert "Removed pigeon:main" in claw("channel", "remove", "pigeon").output
    assert "no such account yet" in claw("channel", "list").output


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("main", "78\nhush\n", "is another bot already"),
        ("other", "77\nhush\n", "is the same bot as pigeon:main"),
        ("ma_in", "78\nhush\n", "only by a _"),
        ("other", "78\n", "A line is missing"),
        ("other", "hush\n", "must be the loft id alone"),
    ],
)
def test_a_refused_bot_changes_nothing(name, typed, said):
    claw("channel", "add", "pigeon", typed="77\nold\n")
    before = claw("channel", "list").output
    done = claw("channel", "add", "pigeon", "--name", name, typed=typed)
    assert done.exit_code == 2 and said in done.stderr and "hush" not in done.output
    assert claw("channel", "list").output == before


@pytest.mark.parametrize(
    ("words", "said"), [(["irc"], "Choose one of: telegram"), (["ＰＩＧＥＯＮ", "--scan"], "has no QR code")]
)
def test_an_unknown_service_or_a_scan_that_it_lacks_is_explained(words, said):
    done = claw("channel", "add", *words)
    assert done.exit_code == 2 and said in done.stderr
