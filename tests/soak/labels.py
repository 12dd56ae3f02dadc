"""The words by which the soak tells what a text is about.

The people put a tag into each prompt, and the model repeats it in all that it says. claw's notices name no
message, so the soak's claw starts each reply with a label that lists the messages which it ends.
"""

import hashlib
import re

from claw.texts import Say
from tests.phrases import says

TAG = re.compile(r"job-\w+-\w+-\d+")  # the link, the chat and a number
PIECE = re.compile(rf"(?:about|line \d+ of|finished) {TAG.pattern}")  # of what the model says
LAST_WORDS = re.compile(rf"finished ({TAG.pattern})")
PREVIEW = "Still a preview"  # the end of each preview that is a message of its own
_LABEL = re.compile(r"Ends((?: \w+ as \w+,)+)")


def plain_id(message_id):
    """The id without the characters that a link would escape."""
    return re.sub(r"[\W_]", "Q", str(message_id))


def label(endings):
    """`endings` says how each message ended, by its id."""
    return "Ends" + "".join(f" {plain_id(each)} as {ending}," for each, ending in endings.items())


def endings_in(text):
    """The reverse of `label`, with plain ids."""
    found = _LABEL.search(text)
    return dict(re.findall(r"(\w+) as (\w+)", found[1])) if found else {}


def joined_in(text):
    """The texts that claw has joined into this one to save its ration, or else the text alone."""
    return re.split(r"\n\n(?:---|—+)\n\n", text)  # the rule between them, as it is stored or as it is shown


def send_key(content):
    """What tells a text or a file's bytes from all others, however a link renders it. Empty for a remark."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    found = _LABEL.search(content) or PIECE.search(content)
    # If a long text's file fails, the whole text follows its excerpt, and both begin alike.
    return found[0] + " in short" * says(content, Say.WHOLE_IN_FILE) if found else ""
