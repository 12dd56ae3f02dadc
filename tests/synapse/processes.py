"""The two processes that a pytest process starts once, and shares among its tests: Synapse and matrix-nio."""

import atexit
import hmac
import json
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import httpx

HERE = Path(__file__).parent
PYTHON = HERE.parents[1] / ".venv/synapse/bin/python"
SERVER_NAME = "localhost"
ADMIN_SECRET = "dummy"
START_TIMEOUT = 100  # seconds; only a very busy machine needs more than ten
UNLIMITED = {"per_second": 1000, "burst_count": 1000}
# Synapse ends when its input closes, so not even a killed pytest leaves it behind.
LAUNCHER = """
import os, sys, threading
from synapse.app.homeserver import main
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
main()
"""


def homeserver_config(port):
    """It talks to no other server. The limits on messages, rooms and invitations are Synapse's defaults."""
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    return {
        "server_name": SERVER_NAME,
        "public_baseurl": f"http://127.0.0.1:{port}/",
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": "media",
        "signing_key": "ed25519 a_test " + "A" * 43,
        "macaroon_secret_key": "dummy",
        "registration_shared_secret": ADMIN_SECRET,
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        # These count by address, which all tests share.
        "rc_registration": UNLIMITED,
        "rc_login": {"address": UNLIMITED},
    }


class Server:
    """Synapse, and the client that plays its people. Every method blocks, so call it in a thread."""

    def __init__(self, cleanups):
        assert PYTHON.exists(), "Synapse is not installed. Run `make test-matrix`."
        self._cleanups, self._lock = cleanups, threading.Lock()
        self._folder = Path(cleanups.enter_context(tempfile.TemporaryDirectory(prefix="claw-synapse-")))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._http = cleanups.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=60))
        (self._folder / "homeserver.yaml").write_text(json.dumps(homeserver_config(port)))
        self.log = self._folder / "synapse.log"
        with self.log.open("wb") as log:
            synapse = self._start("-c", LAUNCHER, "-c", "homeserver.yaml", stdout=log, stderr=log)
        self._nio = self._start(HERE / "nio_client.py", self.url, stdout=subprocess.PIPE)
        self._wait_until_healthy(synapse)
        self._http.headers["authorization"] = f"Bearer {self._register_admin()}"

    def call_nio(self, *request):
        with self._lock:
            self._nio.stdin.write(json.dumps(request).encode() + b"\n")
            self._nio.stdin.flush()
            line = self._nio.stdout.readline()
        assert line, "matrix-nio's process ended; see the stderr of the first test that used it"
        return json.loads(line)

    def lift_rate_limits(self, user):
        path = f"/_synapse/admin/v1/users/{user}/override_ratelimit"
        self._http.post(path, json={"messages_per_second": 0, "burst_count": 0}).raise_for_status()

    def _start(self, *args, **streams):
        """Its environment inherits nothing, and so names no proxy."""
        env = {"HOME": str(self._folder)}
        process = subprocess.Popen(
            [PYTHON, *args], stdin=subprocess.PIPE, cwd=self._folder, env=env, **streams
        )
        self._cleanups.enter_context(process)
        self._cleanups.callback(process.kill)
        return process

    def _wait_until_healthy(self, synapse):
        deadline = time.monotonic() + START_TIMEOUT
        while synapse.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self._http.get("/health").is_success:
                    return
            time.sleep(0.1)
        raise AssertionError(f"Synapse did not start:\n{self.log.read_text()[-3000:]}")

    def _register_admin(self):
        path = "/_synapse/admin/v1/register"
        nonce = self._http.get(path).json()["nonce"]
        mac = hmac.new(ADMIN_SECRET.encode(), f"{nonce}\0admin\0dummy\0admin".encode(), "sha1").hexdigest()
        account = {"nonce": nonce, "username": "admin", "password": "dummy", "admin": True, "mac": mac}
        return self._http.post(path, json=account).raise_for_status().json()["access_token"]


@cache
def running_server():
    with ExitStack() as cleanups:
        server = Server(cleanups)
        atexit.register(cleanups.pop_all().close)
    return server
