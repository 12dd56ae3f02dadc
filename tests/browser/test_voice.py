"""Recording a voice note, with Chromium's fake microphone and a fake transcription service."""

import re
from functools import partial

import pytest
import trio
from playwright.sync_api import expect

from tests.fakes.transcription import open_transcription

WEBM = b"\x1a\x45\xdf\xa3"
WATCH_MICROPHONE = """() => {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (wanted) => (window.microphone = await open(wanted));
}"""


@pytest.fixture
def service(rig):
    async def serve(done, task_status):
        async with open_transcription() as fake:
            task_status.started(fake)
            await done.wait()

    done = trio.Event()
    yield rig.run(rig.world.nursery.start, partial(serve, done))
    rig.run(_set, done)


async def _set(event):
    event.set()


@pytest.fixture
def listening(rig, service):
    """A claw whose voice notes go to that service."""
    node = rig.world.node(
        registered=False, config={"transcription": {"baseUrl": service.base_url, "model": "m"}}
    )
    rig.run(node.start_web)
    yield node
    rig.run(node.stop)


def start_recording(tab):
    tab.page.context.grant_permissions(["microphone"])
    tab.page.evaluate(WATCH_MICROPHONE)
    tab.record.click()
    expect(tab.recording).to_contain_text("Recording…")
    expect(tab.recording).to_contain_text(re.compile(r"0:(?!00)\d\d / 5:00"))


def is_microphone_on(tab):
    return tab.page.evaluate("microphone.active")


def test_a_recording_outlasts_a_failed_upload_and_goes_as_a_voice_note(rig, service, listening, visit):
    tab = visit(listening.service.link).wait_until_online()
    page, service.text = tab.page, "the button is broken"
    start_recording(tab)
    assert is_microphone_on(tab)
    page.route("**/files?*", lambda route: route.abort(), times=1)
    page.locator("#send").click()
    expect(tab.problem).to_contain_text("not responding")
    expect(tab.recording).to_contain_text("Recording stopped")
    assert not is_microphone_on(tab)

    tab.ask("About the login page")
    expect(tab.recording).to_be_hidden()
    expect(tab.turns.first.locator(".remarks")).to_contain_text("the button is broken")
    (call,) = rig.calls_with("About the login page")
    assert "the button is broken" in call.prompt and len(service.calls) == 1
    page.reload()
    expect(tab.prompts.locator(".file-name")).to_have_text("Voice note")
    with page.expect_download() as saving:
        tab.prompts.locator(".file button").click()
    assert saving.value.path().read_bytes().startswith(WEBM)


def test_a_discarded_recording_turns_the_microphone_off_and_sends_nothing(tab):
    start_recording(tab)
    tab.page.get_by_label("Discard the recording").click()
    expect(tab.record).to_be_focused()
    tab.page.wait_for_function("() => !microphone.active")
    expect(tab.page.locator("#send")).to_be_disabled()
    tab.ask("only words")
    expect(tab.prompts.locator(".file")).to_have_count(0)


def test_a_recording_stops_at_the_limit_and_waits_to_be_sent(tab):
    tab.page.clock.install()
    start_recording(tab)
    tab.page.clock.fast_forward("05:00")
    expect(tab.recording).to_contain_text("Time is up")
    expect(tab.recording).to_contain_text("5:00 / 5:00")
    tab.page.wait_for_function("() => !microphone.active")
    expect(tab.page.locator("#send")).to_be_enabled()
    expect(tab.prompts).to_have_count(0)


@pytest.mark.parametrize(
    ("script", "english", "chinese"),
    [
        ("", "microphone is blocked", "权限被拒绝"),
        ("Object.defineProperty(window, 'isSecureContext', { value: false })", "HTTPS tunnel", "HTTPS 隧道"),
        ("delete window.MediaRecorder", "cannot record", "无法录音"),
        (
            "navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotFoundError' })",
            "No microphone was found",
            "没有找到麦克风",
        ),
    ],
    ids=["denied", "plain HTTP", "old browser", "no device"],
)
def test_without_a_microphone_the_page_says_why(tab, script, english, chinese):
    tab.page.context.grant_permissions([])  # and so denies all others
    tab.page.evaluate(f"() => {{ {script} }}")
    for words in english, chinese:
        tab.record.click()
        expect(tab.problem).to_contain_text(words)
        tab.page.locator("#language").click()
    expect(tab.recording).to_be_hidden()
