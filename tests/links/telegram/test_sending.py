import pytest

from claw.core.files import FileRefused, Refusal
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.core.outbound import Button, Ended, File, Progress, Question, Settled, Text, Typing
from tests.fakes.telegram import ALICE, FORUM, GROUP
from tests.links.telegram.rig import ACCOUNT, PRIVATE, open_rig

TOPIC = ChatKey(ACCOUNT, "group", str(FORUM), "7")
REF = MessageRef("ab-1", str(ALICE), 0)
QUESTION = Question("q", "Run `ls`?", (Button("Yes", "/approve q"), Button("No", "/deny q")))


async def test_an_answer_quotes_its_prompt_in_its_topic():
    async with open_rig() as rig:
        await rig.connect()
        number = rig.fake.say("/status", chat=FORUM, topic=7)["message"]["message_id"]
        event = await rig.next()
        await rig.link.send(event.chat, Typing())
        await rig.link.send(event.chat, Text("**好** `List<String>`", event.ref))
        [sent] = rig.fake.shown(FORUM)
        assert (sent.text, sent.topic, sent.reply_to) == ("好 List<String>", 7, number)
        assert rig.fake.called("sendChatAction")[0].params["message_thread_id"] == 7


async def test_rejected_markup_is_resent_plain_with_its_buttons():
    async with open_rig(reject_markup=True) as rig:
        await rig.link.send(PRIVATE, QUESTION)
        [sent] = rig.fake.sent
        assert (sent.text, list(sent.buttons)) == ("Run `ls`?", ["Yes", "No"])


@pytest.mark.parametrize(
    ("status", "description", "advice", "error", "facts"),
    [
        (
            429,
            "Too Many Requests",
            {"retry_after": 7},
            SendLater,
            {"code": 429, "after": 7, "is_unsent": False},
        ),
        (502, "Bad Gateway", {}, SendLater, {"code": 0, "after": None, "is_unsent": False}),
        (401, "Unauthorized", {}, SendLater, {"code": 0, "after": None, "is_unsent": False}),
        (403, "Forbidden: bot was blocked by the user", {}, SendRefused, {"code": 403}),
        (400, "Bad Request: message is too long", {}, SendTooLong, {"code": 400}),
    ],
)
async def test_a_refusal_tells_the_outbox_what_to_do(status, description, advice, error, facts):
    async with open_rig() as rig:
        rig.fake.fail("sendMessage", status, description, times=2, **advice)
        with pytest.raises(error) as raised:
            await rig.link.send(PRIVATE, Text("**hi**"))
        assert (raised.type, vars(raised.value)) == (error, facts)


async def test_replies_follow_a_group_that_became_a_supergroup():
    async with open_rig(migrated={-5: GROUP}) as rig:
        for text in ("one", "two"):
            await rig.link.send(ChatKey(ACCOUNT, "group", "-5"), Text(text, MessageRef("ab-3", "1", 0)))
        assert rig.fake.texts(GROUP) == ["one", "two"]
        assert ["reply_parameters" in call.params for call in rig.fake.calls] == [True, False, False]


async def test_an_answer_outlives_its_topic():
    async with open_rig() as rig:
        rig.fake.fail("sendMessage", 400, "Bad Request: message thread not found")
        await rig.link.send(TOPIC, Text("**done**"))
        assert [(sent.text, sent.topic) for sent in rig.fake.sent] == [("done", None)]


async def test_a_preview_is_edited_and_gives_way_to_a_new_message():
    async with open_rig(unknown_methods={"sendMessageDraft"}) as rig:
        for text in ("a", "a b", "a &#98;"):  # the last looks no different
            await rig.link.send(PRIVATE, Progress(REF, text=text))
        await rig.link.send(PRIVATE, Text("a b c", ends=REF.id))
        await rig.link.send(PRIVATE, Ended(REF, "answered"))
        preview, answer = rig.fake.sent
        assert (preview.earlier[0], preview.deleted, answer.text) == ("a", True, "a b c")


@pytest.mark.parametrize("editable", [True, False])
async def test_a_settled_question_loses_its_buttons_and_shows_the_outcome(editable):
    async with open_rig() as rig:
        await rig.link.send(PRIVATE, QUESTION)
        rig.fake.fail("editMessageText", 400, "Bad Request: message is too long", times=0 if editable else 2)
        await rig.link.send(PRIVATE, Settled("q", QUESTION.markdown, "Allowed."))
        assert not rig.fake.sent[0].buttons
        assert rig.fake.texts() == (["Run ls?\n\nAllowed."] if editable else ["Run ls?", "Allowed."])


@pytest.mark.parametrize(
    ("media_type", "odd_shape", "method"),
    [
        ("image/png", False, "sendPhoto"),
        ("image/png", True, "sendDocument"),
        ("text/plain", False, "sendDocument"),
    ],
)
async def test_files_go_out(tmp_path, media_type, odd_shape, method):
    (path := tmp_path / "staged").write_bytes(b"content")
    async with open_rig() as rig:
        rig.fake.fail("sendPhoto", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS", times=odd_shape)
        await rig.link.send(TOPIC, File(str(path), "报告 1.x", media_type, 7))
        [sent] = rig.fake.sent
        assert (sent.method, sent.topic, sent.file.name, sent.file.content) == (
            method,
            7,
            "报告 1.x",
            b"content",
        )


async def test_files_come_in_up_to_telegrams_limit():
    async with open_rig() as rig:
        rig.fake.files |= {"small": b"abc", "large": bytes(21 * 2**20)}
        async with rig.link.download("small") as chunks:
            assert b"".join([chunk async for chunk in chunks]) == b"abc"
        with pytest.raises(FileRefused) as caught:
            async with rig.link.download("large"):
                pass
        assert caught.value.refusal is Refusal.TOO_LARGE and "20 MB" in caught.value.detail


@pytest.mark.parametrize(
    ("name", "media_type"), [("回答.md", "text/markdown"), ("a.txt", "text/plain"), ("a.webp", "image/webp")]
)
async def test_a_document_arrives_as_the_file_that_it_is(tmp_path, name, media_type):
    (copy := tmp_path / "copy").write_bytes(content := "# 回答\r\n".encode() * 1000)
    async with open_rig() as rig:
        await rig.link.send(TOPIC, File(str(copy), name, media_type, len(content)))
        [sent] = rig.fake.sent
        assert (sent.file.name, sent.file.content, sent.topic, sent.converted) == (name, content, 7, False)
