"""The demo's project: a small program with a bug, its tests, and a repository with a bare remote."""

import os
import subprocess

CHECK = "python3 -m unittest"
# The one line that changes: the bug, the fix that is not enough, and the one that is.
VERSIONS = (
    "    return sum(price for _, price, count in basket)",
    "    return sum(price * count for _, price, count in basket)",
    "    return round(sum(price * count for _, price, count in basket), 2)",
)
FILES = {
    ".gitignore": "__pycache__/\n",
    "basket.py": f"""\
BASKET = [("tea", 4.50, 2), ("rice", 3.20, 5), ("pears", 0.80, 6)]


def total(basket):
{VERSIONS[0]}


if __name__ == "__main__":
    print(f"total: {{total(BASKET):.2f}}")
""",
    "test_basket.py": """\
import unittest

from basket import total


class Total(unittest.TestCase):
    def test_quantities(self):
        self.assertEqual(total([("tea", 4.50, 2)]), 9)

    def test_whole_cents(self):
        self.assertEqual(total([("mints", 0.10, 3)]), 0.30)
""",
}
GITCONFIG = "[user]\nname = Demo User\nemail = demo@example.com\n"


def git(home, folder, *args):
    """Run git as the user whose home that is, and return what it prints."""
    env = {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath)}
    done = subprocess.run(["git", *args], cwd=folder, env=env, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().rstrip("\n")


def make_project(home, folder, remote):
    """Leave `folder` on `main`, with one commit that the new repository `remote` has too."""
    (home / ".gitconfig").write_text(GITCONFIG)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for command in (
        ("init", "--quiet", "--initial-branch=main", "--bare", remote),
        ("init", "--quiet", "--initial-branch=main"),
        ("add", "--all"),
        ("commit", "--quiet", "--message=Add the basket"),
        ("remote", "add", "origin", remote),
        ("push", "--quiet", "--set-upstream", "origin", "main"),
    ):
        git(home, folder, *command)


def version_in(text):
    """Which of `VERSIONS` the text has, or None."""
    return next((index for index, line in enumerate(VERSIONS) if line in text), None)
