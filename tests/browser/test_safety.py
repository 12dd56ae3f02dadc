"""The page is a shell on the user's machine: strangers stay out, and text stays text."""

from playwright.sync_api import expect

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
HOSTILE = f"""\
{MARKUP}

[script](javascript:window.ran=1) [disguised](JaVa&#83;cript:window.ran=1) [data](data:text/html,hi)

![picture](ADDRESSbeacon.png) [quoted](ADDRESS "\\" onfocus=\\"window.ran=1")

```"><img/src=x>
</code></pre>{MARKUP}
```

The end"""
ACTIVE = "img, script, iframe, [onerror], [onfocus], a:not([href^='http://127.0.0.1'], [href^='/#chat='])"


def test_hostile_markdown_and_titles_stay_inert(rig, tab, address):
    requests = []
    tab.page.on("request", lambda request: requests.append(request.url))
    active = tab.page.locator("#transcript, #chats, #title, dialog").locator(ACTIVE)
    release = rig.hold(HOSTILE.replace("ADDRESS", address))
    tab.send(MARKUP)
    expect(tab.answers).to_contain_text("The end")
    expect(active).to_have_count(0)

    release.set()
    tab.wait_until_answered(0)
    expect(tab.answers).to_contain_text(MARKUP)
    expect(tab.prompts).to_have_text(MARKUP)
    expect(tab.title).to_contain_text("<img src=x")

    tab.open_chat.hover()
    tab.open_chat.get_by_label("Rename").click()
    tab.page.keyboard.insert_text(f"a {MARKUP}")
    tab.page.keyboard.press("Enter")
    expect(tab.title).to_have_text(f"a {MARKUP}")
    tab.open_chat.get_by_label("Delete").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text(MARKUP)

    expect(active).to_have_count(0)
    assert tab.page.evaluate("window.ran") is None
    assert not [url for url in requests if "/api/" not in url and "/static/" not in url]


def test_without_a_secret_only_a_fresh_link_gets_in(rig, node, signed_in, visit, address):
    tab = visit(address)
    expect(tab.signed_out.get_by_text("claw web")).to_be_visible()
    expect(tab.field).to_be_hidden()
    assert tab.page.evaluate("fetch('/api/chats').then(answer => answer.status)") == 401

    tab.page.goto(node.service.link)  # `signed_in` has spent it
    expect(tab.signed_out).to_contain_text("has been used")

    tab.page.goto(rig.run(node.cli, "web").link)
    tab.wait_until_online()
    assert "code" not in tab.page.url
    assert not tab.page.context.cookies()

    tab.page.get_by_role("button", name="Sign out").click()
    expect(tab.signed_out).to_be_visible()
