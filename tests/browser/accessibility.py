"""The automated accessibility check: axe, which `make test` installs, with all its default rules."""

import os

import pytest

from tests.browser.rig import ROOT

AXE = ROOT / ".venv/axe/node_modules/axe-core/axe.min.js"


def violations(page):
    """Each rule that the page breaks as it stands, with the elements that break it."""
    if not AXE.exists():
        give_up = pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip
        give_up("The accessibility check needs axe. Run `make .venv/axe/.installed`.")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())  # the page's policy allows no script tag
    found = page.evaluate("axe.run({ preload: false })")["violations"]
    return {rule["id"]: [node["html"][:200] for node in rule["nodes"]] for rule in found}
