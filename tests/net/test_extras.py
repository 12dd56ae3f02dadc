import subprocess
import sys

SCRIPT = """
import sys
from claw.net.extras import import_http_client

import_http_client()
assert {"httpx", "httpcore"} <= set(sys.modules)
assert not {"pygments", "h2", "anyio"} & set(sys.modules)

import anyio, h2.connection, pygments.lexers

import_http_client()
assert sys.modules["pygments"] is pygments
"""


def test_the_extras_are_left_out_and_the_web_chat_can_still_import_them():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
