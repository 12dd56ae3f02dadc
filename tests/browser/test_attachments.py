from pathlib import Path

from playwright.sync_api import expect

from claw.core.files import MAX_FILE_BYTES

PNG = (Path(__file__).parents[2] / "docs/web-chat.png").read_bytes()
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title = "ran"</script></svg>'
HTML = b'<!doctype html><script>document.title = "ran"</script>'
HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(64)
HAND_OVER = """(node, [kind, name]) => {
  const data = new DataTransfer();
  data.items.add(new File(["a line of text"], name));
  const options = { bubbles: true, clipboardData: data, dataTransfer: data };
  node.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, options));
}"""


def pick(tab, *paths):
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_label("Attach files").click()
    chooser.value.set_files(paths)


def test_files_are_picked_pasted_and_dropped_and_reach_the_model(tab, rig, tmp_path):
    page, chips = tab.page, tab.page.locator(".chip .file-name")
    (picture := tmp_path / "截图 1.PNG").write_bytes(PNG)
    (big := tmp_path / "big.log").write_bytes(bytes(MAX_FILE_BYTES + 1))
    pick(tab, picture, big)
    tab.field.evaluate(HAND_OVER, ["paste", "pasted.log"])
    tab.title.evaluate(HAND_OVER, ["drop", "dropped.txt"])
    expect(page.locator(".chip[data-state=failed]")).to_contain_text("Over 25 MiB")
    tab.field.fill("What is in these?")
    tab.field.press("Enter")
    expect(page.locator("#problem")).to_contain_text("not uploaded")
    page.get_by_label("Remove big.log").click()
    page.get_by_label("Remove dropped.txt").click()
    page.reload()
    expect(chips).to_have_text(["截图 1.PNG", "pasted.log"])

    tab.ask("What is in these?")
    expect(chips).to_have_count(0)
    expect(tab.prompts.locator("img[src^='blob:']")).to_be_visible()
    expect(tab.prompts.locator(".file-name")).to_have_text(["截图 1.PNG", "pasted.log"])
    (call,) = rig.calls_with("What is in these?")
    assert call.images == 1 and "pasted.log" in call.prompt and "dropped.txt" not in call.prompt


def test_a_sent_file_is_a_picture_or_a_download_until_it_expires(tab, node):
    page, files = tab.page, tab.page.locator(".bot .file")
    for count, (name, content) in enumerate([("chart.png", PNG), ("drawing.svg", SVG)], start=1):
        (node.workspace / name).write_bytes(content)
        tab.send(f"/get {name}")
        expect(files).to_have_count(count)
    expect(files.locator("img[src^='blob:']")).to_be_visible()
    with page.expect_download() as saving:
        page.get_by_label("Download drawing.svg").click()
    assert (saving.value.suggested_filename, saving.value.path().read_bytes()) == ("drawing.svg", SVG)
    expect(files.locator("img")).to_have_count(1)
    expect(tab.stop).to_be_hidden()

    for path in node.files("web/*/*"):
        path.unlink()
    page.reload()
    expect(files.locator("small")).to_have_text(["Expired", "Expired"])


def test_any_file_is_taken_and_only_a_plain_picture_is_ever_opened(tab, tmp_path):
    page = tab.page
    contents = {
        "page.html": HTML,
        "drawing.svg": SVG,
        "photo.heic": HEIC,
        "fake.png": HTML,
        ".gitignore": b"*",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    pick(tab, *(tmp_path / name for name in contents))
    tab.send("Look at these")
    expect(tab.prompts.locator(".file-name")).to_have_text(list(contents))
    for name, content in contents.items():
        with page.expect_download() as saving:
            page.get_by_label(f"Download {name}").click()
        assert saving.value.path().read_bytes() == content
    expect(tab.prompts.locator("img, a, iframe, object")).to_have_count(0)
    assert page.title() != "ran" and len(page.context.pages) == 1
    expect(tab.stop).to_be_hidden()


def test_a_message_with_a_refused_file_can_run_without_it(tab, rig, node):
    release = rig.hold("so far")
    tab.send("a long task")
    expect(tab.answers).to_have_text("so far")
    files = [("gone.log", b"it expires in the queue"), ("good.log", b"a line")]
    tab.page.locator("#file-input").set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in files]
    )
    tab.send("Compare these logs")
    expect(tab.turns.last).to_have_attribute("data-state", "queued")
    next(path for path in node.files("web/*/*") if path.read_bytes() == files[0][1]).unlink()
    release.set()
    expect(tab.offers.locator(".quote")).to_have_text("Compare these logs")
    expect(tab.page.locator(".bot").filter(has_text="gone.log")).to_be_visible()
    expect(tab.stop).to_be_hidden()
    assert not rig.calls_with("Compare these logs")
    tab.offers.get_by_role("button", name="Run without it").click()
    expect(tab.answers.last).to_contain_text("good.log")
    expect(tab.choices).to_have_count(0)


def test_a_file_alone_waits_for_its_question(tab):
    tab.field.evaluate(HAND_OVER, ["paste", "alone.log"])
    tab.ask("")
    expect(tab.stop).to_be_hidden()
    expect(tab.ask("And now?")).to_contain_text("alone.log")


def test_a_file_stays_behind_for_a_command_but_goes_with_a_task_to_plan(tab, rig):
    tab.field.evaluate(HAND_OVER, ["paste", "crash.log"])
    tab.ask("/usage")
    expect(tab.page.locator(".chip .file-name")).to_have_text(["crash.log"])
    tab.ask("/plan mend the crash")
    assert "crash.log" in rig.calls_with("mend the crash")[0].prompt
