"""The manual's own examples, for tests that run them as they are printed."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def example(page, heading, language):
    """The first code block in that language below a heading."""
    section = (DOCS / page).read_text(encoding="utf-8").split(f"# {heading}\n")[1]
    return re.search(rf"^```{language}\n(.*?)^```", section, re.S | re.M)[1]
