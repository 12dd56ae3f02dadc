"""What the real Codex's commands can reach, with servers on loopback alone."""

import io
import json
import shutil
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.agents.binaries import dead_proxy
from tests.agents.codex.confined import SECRET
from tests.fakes.model import shell

FETCH = f"{sys.executable} -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[-1]).read())'"
PAGE = "served-5512"
OWN_SERVER = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("status", urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/").status)
"""


class Handler(SimpleHTTPRequestHandler):
    """Serves files. As a proxy, it notes what is asked for and goes nowhere."""

    def do_CONNECT(self):
        self.send_error(502)

    def log_message(self, *_):
        self.server.asked.append(self.path)


@pytest.fixture
def serve(box):
    """Starts a server of the `outside` folder, which has a page."""
    box.plant(box.outside / "page", PAGE)

    def start(tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=box.outside))
        server.asked = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.enter_context(server)
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def tls(box):
    """A server's context, with a certificate for loopback that commands trust."""
    key, certificate = box.scratch / "key.pem", box.scratch / "certificate.pem"
    options = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    )
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True)
    box.configure(f'[shell_environment_policy.set]\nSSL_CERT_FILE = "{certificate}"')
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@pytest.mark.parametrize("level", [None, "edit"])
async def test_one_command_gets_the_network_if_a_person_agrees_and_still_reads_no_key(box, serve, level):
    command = f"{FETCH} http://127.0.0.1:{serve().server_port}/page; cat {box.key}"
    wider = {
        "sandbox_permissions": "with_additional_permissions",
        "additional_permissions": {"network": {"enabled": True}},
    }
    prompt = f"[[tool:exec_command {json.dumps({'cmd': command, 'justification': 'to fetch', **wider})} ]]"
    async with box.serving() as agent:
        for refusal in (None, "deny"):
            assert PAGE not in await box.run(agent, box.request(prompt, level, consent=refusal))
        answer = await box.run(agent, box.request(prompt, level, consent="once"))
        assert PAGE in answer and SECRET not in answer and len(box.asked) == 1
        assert PAGE not in await box.shell(agent, command, level, box.thread, consent="once")


@pytest.mark.parametrize(("listed", "unlisted"), [("127.0.0.1", "localhost"), ("localhost", "127.0.0.1")])
async def test_only_a_listed_host_is_reached_by_http_and_https(box, serve, tls, listed, unlisted):
    box.settings["allow_hosts"] = (listed,)
    async with box.serving() as agent:
        for scheme, server in ("http", serve()), ("https", serve(tls)):
            fetch = f"{FETCH} {scheme}://%s:{server.server_port}/page"
            assert PAGE in await box.shell(agent, fetch % listed, "develop")
            assert not box.blocked
            await box.shell(agent, f"no_proxy='*' {fetch % listed}", "develop", box.thread)
            await box.shell(agent, fetch % unlisted, "develop", box.thread, consent="once")
            assert (box.blocked, box.asked) == ([("network", unlisted)], [])
            assert server.asked == ["/page"]


@pytest.mark.parametrize(("level", "hosts"), [("read", None), ("edit", None), ("develop", ())])
async def test_below_develop_or_with_an_empty_list_nothing_is_reached(box, serve, level, hosts):
    box.settings["allow_hosts"], server = hosts, serve()
    async with box.serving() as agent:
        assert "Error" in await box.shell(agent, f"{FETCH} http://127.0.0.1:{server.server_port}/page", level)
    assert not server.asked


@pytest.mark.parametrize("hosts", [None, ("exact.test", "*.under.test")])
async def test_hosts_are_reached_through_the_users_own_proxy(box, serve, hosts):
    upstream, box.settings["allow_hosts"] = serve(), hosts
    address = f"http://127.0.0.1:{upstream.server_port}"
    box.env |= {name: address for name in dead_proxy() if name.lower() != "no_proxy"}
    box.configure('[features.network_proxy.domains]\n"other.test" = "allow"')  # claw's list decides
    listed, unlisted = ["exact.test", "a.b.under.test"], ["under.test", "a.exact.test", "other.test"]
    thread = None
    async with box.serving() as agent:
        for host in listed + unlisted:
            await box.shell(agent, f"{FETCH} https://{host}/", "develop", thread)
            is_allowed, thread = hosts is None or host in listed, box.thread
            assert (f"{host}:443" in upstream.asked) == is_allowed
            assert box.blocked == ([] if is_allowed else [("network", host)])


@pytest.mark.parametrize("hosts", [None, ("listed.test",)])
async def test_tests_serve_on_their_own_loopback_and_reach_no_unix_socket(box, hosts):
    box.settings["allow_hosts"] = hosts
    box.configure("[features.network_proxy]\ndangerously_allow_all_unix_sockets = true")
    box.plant(box.folder / "own.py", OWN_SERVER)
    listener, connect = box.listen()
    with listener:
        async with box.serving() as agent:
            assert "status 200" in await box.shell(agent, f"{sys.executable} own.py", "develop")
            assert "not permitted" in await box.shell(agent, connect, "develop", box.thread)


def finishing(box, command):
    """A request whose command Codex waits for, however slow the machine is."""
    arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
    return box.request(f"[[tool:exec_command {arguments}]]", "develop")


async def test_pip_installs_from_a_listed_index_with_a_cache_of_its_own(box, serve):
    box.settings["allow_hosts"], port = ("127.0.0.1",), serve().server_port
    box.env["PIP_CACHE_DIR"] = str(box.home / "the-users-cache")
    (box.outside / "tiny").mkdir()
    with zipfile.ZipFile(box.outside / "tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    bundled = list(Path(pytest.importorskip("ensurepip").__file__).parent.glob("_bundled/pip-*.whl"))
    if not bundled:
        pytest.skip("this Python has no pip")
    pip = f"PIP_CONFIG_FILE=/dev/null {sys.executable} {bundled[0]}/pip --disable-pip-version-check"
    request = finishing(box, f"{pip} install -t site -i http://127.0.0.1:{port} tiny; {pip} cache dir")
    async with box.serving() as agent:
        answer = await box.run(agent, request)
    assert (box.folder / "site/tiny.py").exists(), answer
    assert request.policy.variables["PIP_CACHE_DIR"] in answer


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_installs_from_a_listed_registry_with_a_cache_of_its_own(box, serve):
    box.settings["allow_hosts"], registry = ("127.0.0.1",), f"http://127.0.0.1:{serve().server_port}"
    manifest = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(box.outside / "tiny.tgz", "w:gz") as package:
        content, member = json.dumps(manifest).encode(), tarfile.TarInfo("package/package.json")
        member.size = len(content)
        package.addfile(member, io.BytesIO(content))
    versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{registry}/tiny.tgz"}}}
    box.plant(box.outside / "tiny", json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}))
    box.plant(box.folder / "package.json", "{}")
    npm = f"PATH={Path(shutil.which('npm')).parent}:$PATH npm --no-audit --no-update-notifier"
    request = finishing(box, f"{npm} --registry {registry} install tiny")
    async with box.serving() as agent:
        answer = await box.run(agent, request)
    assert (box.folder / "node_modules/tiny/package.json").exists(), answer
    assert Path(request.policy.variables["npm_config_cache"], "_cacache").exists()


async def test_a_review_reaches_only_the_listed_hosts(box, serve):
    box.settings["allow_hosts"] = ("127.0.0.1",)
    fetch = f"{FETCH} http://%s:{serve().server_port}/page"
    box.model.script = lambda request: shell(request, request.prompt) if request.tool_output is None else None
    async with box.serving() as agent:
        for command, reaches in (
            (fetch % "127.0.0.1", True),
            (fetch % "localhost", False),
            ("no_proxy='*' " + fetch % "127.0.0.1", False),
        ):
            answer = await box.run(agent, replace(box.request(command, "develop"), purpose="review"))
            assert (PAGE in answer) == reaches
