from claw.workspace import patches
from claw.workspace.patches import as_page, read_patch
from tests.workspace.rig import sh


def patch_of(shop, script):
    return sh(shop, f"{script}; git add -A; git diff --cached --binary -M").encode() + b"\n"


def test_odd_names_and_lines_are_read_as_git_means_them(shop):
    script = (
        r"""printf '++ x\ndiff --git a/b b/b\n' >'a b b'; echo x >'中"文'; mv b.txt 'c d'; printf '\0' >bin"""
    )
    parts = read_patch(patch_of(shop, f"{script}; rm a.txt; touch empty"))
    assert {each.name: (each.added, each.removed, each.is_binary) for each in parts} == {
        "a b b": (2, 0, False),
        '中"文': (1, 0, False),
        "c d": (0, 0, False),
        "bin": (0, 0, True),
        "empty": (0, 0, False),
        "b.txt": (0, 20, False),
    }


def test_the_page_escapes_everything_and_marks_what_differs(shop, monkeypatch):
    parts = read_patch(patch_of(shop, "sed -i 's/line 3$/line <script>/' a.txt; seq 500 >'<i>'"))
    monkeypatch.setattr(patches, "MAX_PAGE_LINES", 100)
    page = as_page(parts, "<title>", "full").decode()
    assert "<th>3<td>+line <mark>&lt;script&gt;</mark>" in page and "<th>3<td>-line <mark>3</mark>" in page
    assert "<p>full</p>" in page and not any(text in page for text in ("<script", "<i>", "src=", "href="))
