"""Voice notes, videos, links and merged forwards, whether sent, quoted or forwarded."""

import base64

import pytest

from claw.core.errors import ClawError
from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Forward, Quote, Unsupported
from claw.links.clawmessenger.bodies import open_inline
from claw.links.clawmessenger.forwards import MAX_FORWARDS
from tests.links.clawmessenger.rig import open_rig
from tests.links.clawmessenger.test_events import event

KINDS = [
    ("RC:HQVCMsg", {"remoteUrl": "u"}, "", (Attachment("", "u", is_voice=True),)),
    ("RC:HQVCMsg", {"sttInfo": {"text": "你好"}}, "", (Attachment("", is_voice=True, transcript="你好"),)),
    ("RC:VcMsg", {"content": "QU1S"}, "", (Attachment("", handle="QU1S", is_voice=True),)),
    ("RC:SightMsg", {"content": "cover", "sightUrl": "u", "name": "a.mp4"}, "", (Attachment("a.mp4", "u"),)),
    ("RC:ImgTextMsg", {"title": "/stop", "content": "about", "url": "u"}, "[/stop](u)\nabout", ()),
]


def entry(classname, content, author="bob"):
    return {"fromUserId": author, "objectName": classname, "content": content}


def forwards(*entries):
    return event({"msgList": entries}, "RC:CombineV2Msg").forwards


def quote(classname, content, sender="bob"):
    reply = {"content": "why", "objName": classname, "referMsg": content, "referMsgUserId": sender}
    return event(reply, "RC:ReferenceMsg").quote


@pytest.mark.parametrize(("classname", "content", "text", "files"), KINDS)
def test_each_kind_reads_alike_when_sent_quoted_or_forwarded(classname, content, text, files):
    message = event(content, classname)
    assert (message.text, message.attachments) == (text, files)
    assert quote(classname, content) == Quote("bob", text, files)
    assert forwards(entry(classname, content)) == (Forward("bob", text, files),)


async def test_an_inline_voice_note_is_its_own_download():
    [voice] = event({"content": base64.encodebytes(b"#!AMR\n" * 20).decode()}, "RC:VcMsg").attachments
    async with open_inline(voice.handle) as chunks:
        assert [chunk async for chunk in chunks] == [b"#!AMR\n" * 20]
    for damaged in ("Q", "语音"):
        with pytest.raises(ClawError, match="record it again"):
            async with open_inline(damaged):
                pass


def test_a_quote_of_our_own_file_is_ours():
    assert quote("RC:FileMsg", {"name": "a", "fileUrl": "u"}, "bot") == Quote(
        "bot", "", (Attachment("a", "u"),), True
    )


def test_a_merged_forward_is_read_in_order_and_what_is_unreadable_leaves_a_trace():
    reply = {"content": "why?", "objName": "RC:TxtMsg", "referMsg": {"content": "it broke"}}
    inner = {"msgList": [entry("RC:TxtMsg", {"content": "/stop", "user": {"name": "李雷"}})]}
    assert forwards(
        entry("RC:CombineV2Msg", inner),
        entry("RC:ReferenceMsg", reply),
        entry("RC:LBSMsg", {"content": "map"}),
        7,
    ) == (
        Forward("bob", "[a merged forward, whose messages follow: 1]"),
        Forward("李雷", "/stop"),
        Forward("bob", "> it broke\n\nwhy?"),
        Forward("bob", "[RC:LBSMsg, which claw cannot read]"),
        Forward("", "[a message, which claw cannot read]"),
    )
    assert quote("RC:CombineV2Msg", inner).text == "李雷: /stop"


@pytest.mark.parametrize(("classname", "suffix"), [("RC:CombineMsg", "html"), ("RC:CombineV2Msg", "json")])
def test_a_forward_whose_messages_are_in_a_file_gives_its_summary_and_lists_the_file(classname, suffix):
    summary = {"nameList": ["Bob", "Carol"], "summaryList": ["Bob: it broke", None]}
    [forward] = event(summary | {"remoteUrl": "u"}, classname).forwards
    assert (forward.author, forward.attachments) == (
        "Bob, Carol",
        (Attachment(f"forwarded-messages.{suffix}", "u"),),
    )
    assert forward.text.startswith("Bob: it broke\n(This is only the app's summary")
    [forward] = event(summary, classname).forwards
    assert (forward.text.endswith("The rest is missing.)"), forward.attachments) == (True, ())


def test_what_passes_a_bound_is_left_out_in_words():
    *kept, note = forwards(*[entry("RC:FileMsg", {"name": "a", "fileUrl": "u"})] * (MAX_FORWARDS + 1))
    assert [len(each.attachments) for each in kept] == [1] * MAX_FILES + [0] * (MAX_FORWARDS - MAX_FILES)
    assert kept[-1].text == f"[a, left out: a task takes {MAX_FILES} files]"
    assert "were left out" in note.text


async def test_the_paired_service_resolves_forwarded_files_and_keeps_to_its_switches():
    async with open_rig(paired=True) as rig, rig.online():
        await rig.mock.forward(rig.user, "alice", [("bob", ("file_message", {"file": {"url": "/api/f"}}))])
        message = await rig.next_event()
        assert (message.barred, message.forwards[0].attachments[0].url) == (
            False,
            f"{rig.mock.server_url}/api/f",
        )
        await rig.mock.send_voice(rig.user, "bob")
        voice = await rig.next_event()
        assert (voice.barred, voice.attachments[0].is_voice) == (True, True)
        await rig.say("the server picks who answers this", group="team")
        assert (await rig.next_event()).for_others


@pytest.mark.parametrize("paired", [False, True])
async def test_a_stranger_is_read_no_further_than_pairing_needs(paired):
    async with open_rig(paired=paired) as rig, rig.online():
        rig.strangers.add("alice")
        await rig.mock.forward(rig.user, "alice", [("bob", "words")] * MAX_FORWARDS)
        assert isinstance(await rig.next_event(), Unsupported)
        await rig.say("@" * 100_000, group="team")
        assert isinstance(await rig.next_event(), Unsupported)
        reply = {"content": "/pair ABCD", "referMsg": {"content": "long " * 5000}, "referMsgUserId": "bob"}
        await rig.mock.push(rig.user, "alice", reply, classname="RC:ReferenceMsg")
        pairing = await rig.next_event()
        assert (pairing.text, pairing.quote) == ("/pair ABCD", None)
