"""The shared sender, on a `MessageApi` that only records its calls."""

import pytest

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater, SendRefused
from claw.core.outbound import Button, Ended, File, Progress, Question, Receipt, Settled, Text, Typing
from claw.links.sender import ChatApiError, FormatRejected, MessageApi, Sender
from claw.net.errors import NetError

CHAT, GROUP = ChatKey("im", "private", "alice"), ChatKey("im", "group", "team")
REF = MessageRef("m", "alice", 0)
QUESTION = Question("q", "Run?", (Button("Yes", "/approve q"),))
SETTLED = Settled("q", "Run?", "Allowed.")


class Final(ChatApiError):
    def for_outbox(self):
        return SendRefused(403)


class Temporary(ChatApiError):
    def for_outbox(self):
        return SendLater(429, after=7)


class RecordingApi(MessageApi):
    """`faults` are raised by the coming calls, one each; None lets a call through. Every message is 0."""

    picture_types = frozenset({"image/png"})
    max_picture_bytes = 10

    def __init__(self):
        self.calls, self.drafts, self.faults = [], [], []

    def record(self, *call):
        self.calls.append(call)
        if self.faults and (fault := self.faults.pop(0)):
            raise fault

    async def post(self, chat, draft):
        self.drafts.append(draft)
        self.record("post plain" if draft.is_plain else "post", draft.markdown)
        return 0

    async def edit(self, chat, message, draft):
        self.record("edit plain" if draft.is_plain else "edit", message, draft.markdown)

    async def delete(self, chat, message):
        self.record("delete", message)

    async def remove_buttons(self, chat, message):
        self.record("remove buttons", message)

    async def post_file(self, chat, upload, key, *, as_picture):
        self.record("picture" if as_picture else "file", upload[0], key)


@pytest.fixture
def api():
    return RecordingApi()


@pytest.fixture
def send(api):
    sender = Sender(api)
    return lambda item, chat=CHAT: sender.send(chat, item)


async def test_a_preview_is_started_once_edited_when_it_changes_and_removed_once(api, send):
    for text in (" ", "a", "a ", "ab", "ab"):
        await send(Progress(REF, text=text))
    api.faults = [Temporary(), Final()]
    with pytest.raises(SendLater):
        await send(Ended(REF, "answered"))
    for _ in range(2):
        await send(Ended(REF, "answered"))
    assert api.calls == [("post", "a"), ("edit", 0, "ab"), ("delete", 0), ("delete", 0)]


async def test_a_preview_quotes_its_prompt_only_in_a_group(api, send):
    for chat in CHAT, GROUP:
        await send(Progress(REF, text="a"), chat)
    assert [(draft.reply_to, draft.is_preview) for draft in api.drafts] == [(None, True), (REF, True)]


async def test_rejected_markup_goes_plain_with_its_buttons_and_can_still_be_edited(api, send):
    api.faults = [FormatRejected(), None, FormatRejected()]
    await send(QUESTION)
    await send(SETTLED)
    assert [call[0] for call in api.calls] == ["post", "post plain", "edit", "edit plain"]
    assert api.drafts[1].buttons == QUESTION.buttons


async def test_where_plain_text_cannot_be_edited_it_spells_out_its_buttons_and_is_no_preview(api, send):
    api.plain_is_editable, api.faults = False, [FormatRejected(), None, None, FormatRejected()]
    await send(QUESTION)
    await send(SETTLED)
    with pytest.raises(SendRefused):
        await send(Progress(REF, text="a"))
    assert api.calls[1:] == [("post plain", "Run?\n\nYes: /approve q"), ("post", "Allowed."), ("post", "a")]
    assert api.drafts[1].buttons == ()


async def test_an_outcome_waits_out_a_temporary_error_and_goes_alone_after_a_final_one(api, send):
    await send(QUESTION)
    api.faults = [Temporary(), Final(), Final()]
    with pytest.raises(SendLater):
        await send(SETTLED)
    await send(SETTLED)
    assert api.calls[1:] == [
        *[("edit", 0, "Run?\n\nAllowed.")] * 2,
        ("remove buttons", 0),
        ("post", "Allowed."),
    ]
    assert [draft.key for draft in api.drafts] == ["q", "q:settled"]


@pytest.mark.parametrize(
    ("media_type", "size", "fault", "tries"),
    [
        ("image/png", 10, None, ["picture"]),
        ("image/png", 10, FormatRejected(), ["picture", "file"]),
        ("image/png", 11, None, ["file"]),
        ("text/plain", 10, None, ["file"]),
    ],
)
async def test_a_file_goes_as_a_picture_if_it_can(api, send, tmp_path, media_type, size, fault, tries):
    (copy := tmp_path / "copy").touch()
    api.faults = [fault]
    await send(File(str(copy), "a.png", media_type, size, key="k"))
    assert api.calls == [(kind, "a.png", "k") for kind in tries]


@pytest.mark.parametrize(
    ("fault", "error", "facts"),
    [
        (NetError("down"), SendLater, {"code": 0, "after": None, "is_unsent": False}),
        (Temporary(), SendLater, {"code": 429, "after": 7, "is_unsent": False}),
        (Final(), SendRefused, {"code": 403}),
    ],
)
async def test_an_error_reaches_the_outbox_in_its_own_terms(api, send, fault, error, facts):
    api.faults = [fault]
    with pytest.raises(error) as raised:
        await send(Text("a"))
    assert (vars(raised.value), len(api.calls)) == (facts, 1)


async def test_what_a_service_cannot_show_is_skipped(api, send):
    for item in Typing(), Receipt(REF), Ended(REF, "answered"):
        await send(item)
    assert api.calls == []
