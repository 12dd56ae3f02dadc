"""Code blocks that nothing inside can end."""

import re


def fence_for(code: str) -> str:
    return "`" * (1 + max([2, *map(len, re.findall("`+", code))]))


def code_block(code: str, language: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"
