from html import unescape

import pytest

from claw.chat.chat import verbatim
from claw.core.keys import MessageRef
from claw.core.link import SendLater, SendScreened
from claw.core.outbound import Button, Progress, Question, Settled, Text
from claw.links.feishu.audit import MASK, NOTE, mask
from tests.fakes.feishu.content import personal_data
from tests.links.feishu.rig import ALICE, PRIVATE

LOG = "commit 2b08834\nAuthor: Al <al_@example.com>\nDate: 2026-12-29 08:48:57 +0800"


def without_note(message):
    text, note, _ = unescape(message.text).partition(NOTE)
    assert note
    return text.strip()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("a.b+c@mail.example.co.uk", "a⟨…⟩mail.example.co.uk"),
        ("cd x;git@github.com:al/shop.git", "cd x;g⟨…⟩github.com:al/shop.git"),
        ("邮箱al@163.com，电话13800138000。", "邮箱a⟨…⟩163.com，电话138⟨…⟩00。"),
        ("+86 138-0013-8000 or 8613800138000", "+86⟨…⟩00 or 861⟨…⟩00"),
    ],
)
def test_a_masked_text_passes_the_audit(text, masked):
    assert personal_data({"text": text}) and not personal_data({"text": masked})
    assert mask(text) == masked


def test_other_text_stays_as_it_is():
    text = (
        "`@app.route` @@ -1,2 +1,3 @@ a @ b.c vue@3.4.21 2026-12-29 08:48:57 +0800 1798534270000 1798534270"
    )
    assert mask(text) == text


@pytest.mark.parametrize("takes_cards", [True, False])
@pytest.mark.parametrize("markdown", [LOG, f"```\n{LOG}\n```"], ids=["prose", "code"])
async def test_a_refused_answer_arrives_masked_with_a_note(rig, markdown, takes_cards):
    rig.feishu.reject_markup = not takes_cards
    text = without_note(await rig.sent(PRIVATE, Text(markdown)))
    assert all(words in text for words in ("commit 2b08834", f"<a{MASK}example.com>", "08:48:57 +0800"))


async def test_without_an_audit_nothing_is_masked(rig):
    rig.feishu.audits = False
    assert (await rig.sent(PRIVATE, Text("al@example.com"))).text == "al@example.com"


async def test_a_masked_answer_whose_confirmation_is_lost_arrives_once(rig):
    rig.feishu.fail(230028)
    rig.feishu.lose_answer()
    with pytest.raises(SendLater):
        await rig.link.send(PRIVATE, Text(LOG, key="k"))
    await rig.link.send(PRIVATE, Text(LOG, key="k"))
    assert len(rig.feishu.sent) == 1


@pytest.mark.parametrize("first", ["Found", "Found al@example.com"])
async def test_a_preview_goes_on_and_is_refused_only_once(rig, first):
    for text in first, "Found al@example.com and", "Found al@example.com and more":
        await rig.link.send(PRIVATE, Progress(MessageRef("om_1", ALICE, 0), text=text))
    [preview] = rig.feishu.sent
    assert without_note(preview) == f"Found a{MASK}example.com and more"
    assert [call.code for call in rig.feishu.calls].count(230028) == 1


async def test_a_command_to_approve_keeps_its_buttons_and_cannot_fake_a_mask(rig):
    markdown = verbatim(f"ssh root@prod.example.com 'echo a{MASK}b'")
    masked = markdown.replace("root@", f"r{MASK}")
    assert masked.count(MASK) == 1
    card = await rig.sent(PRIVATE, Question("q", markdown, (Button("Allow", "/allow q"),)))
    assert (without_note(card), list(card.buttons)) == (masked, ["Allow"])
    await rig.link.send(PRIVATE, Settled("q", markdown, "Allowed."))
    assert (without_note(card), card.buttons) == (f"{masked}\n\nAllowed.", {})


@pytest.mark.parametrize(("markdown", "tries"), [("taboo", 1), ("taboo al@example.com", 2)])
async def test_what_a_mask_cannot_mend_is_left_to_the_outbox(rig, markdown, tries):
    rig.feishu.blocked_words.append("taboo")
    with pytest.raises(SendScreened):
        await rig.link.send(PRIVATE, Text(markdown))
    assert len(rig.calls("send")) == tries


async def test_an_address_on_a_button_is_masked_too(rig):
    sent = await rig.sent(PRIVATE, Question("q", "Whose?", (Button("al@example.com", "/answer q 1"),)))
    assert list(sent.buttons) == [f"a{MASK}example.com"]
