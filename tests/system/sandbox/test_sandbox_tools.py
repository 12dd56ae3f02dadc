"""Real package managers work at develop, against loopback servers, though their logins are hidden."""

import io
import json
import shutil
import sys
import tarfile
import zipfile

import pytest

from claw.system.sandbox.policy import cache_folder
from tests.system.sandbox.rig import SECRET, write


@pytest.fixture(params=["project, whole network", "home, listed host"])
def machine(machine, request):
    """The two differ in how a file is hidden, and in whether the proxy is used."""
    if request.param == "home, listed host":
        machine.work_in(machine.home)
        machine.configure(allow_hosts=("127.0.0.1",))
    write(machine.home / ".netrc", f"machine 127.0.0.1 login me password {SECRET}\n")
    write(machine.home / ".git-credentials")
    write(machine.home / ".pypirc")
    return machine


def saw_no_login(server):
    return server.requests and not any("Authorization" in headers for _, headers in server.requests)


async def test_pip_installs(machine, server):
    wheel, name = io.BytesIO(), "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", "print('installed')")
        files.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        files.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr("tiny-1.0.dist-info/RECORD", "")
    server.files = {"/simple/tiny/": f'<a href="/{name}">{name}</a>'.encode(), f"/{name}": wheel.getvalue()}
    machine.environ |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    script = '"$1" -m pip install -q --index-url "$2" --target libs tiny && "$1" libs/tiny.py'
    outcome = await machine.sh(script, sys.executable, f"http://127.0.0.1:{server.port}/simple")
    assert outcome.output == "installed\n", outcome.errors
    assert saw_no_login(server)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_npm_installs_from_the_mirror_in_the_hidden_npmrc(machine, server):
    archive, manifest = io.BytesIO(), {"name": "tiny", "version": "1.0.0"}
    source = write(machine.root / "package/package.json", json.dumps(manifest)).parent
    with tarfile.open(fileobj=archive, mode="w:gz") as files:
        files.add(source, "package")
    mirror = f"http://127.0.0.1:{server.port}/"
    release = manifest | {"dist": {"tarball": f"{mirror}tiny.tgz"}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    server.files = {"/tiny": json.dumps(listing).encode(), "/tiny.tgz": archive.getvalue()}
    write(machine.home / ".npmrc", f"registry={mirror}\n{mirror[5:]}:_authToken={SECRET}\n")
    write(machine.project / "package.json", "{}")
    assert machine.policy().variables["npm_config_registry"] == mirror  # before npm could ask another
    outcome = await machine.sh("npm install --no-audit --no-update-notifier tiny")
    assert (machine.project / "node_modules/tiny/package.json").exists(), outcome.errors
    assert saw_no_login(server) and (cache_folder(machine.project, machine.environ) / "npm").is_dir()


async def test_git_clones_and_curl_fetches(machine, server):
    git = machine.make_repository(machine.root / "upstream") / ".git"
    machine.git("update-server-info", at=git)
    server.files = {
        f"/{path.relative_to(git)}": path.read_bytes() for path in git.rglob("*") if path.is_file()
    }
    script = 'git clone -q "$1" copy && cat copy/README && curl -s --netrc-optional "$1/HEAD"'
    outcome = await machine.sh(script, f"http://127.0.0.1:{server.port}")
    assert outcome.output.startswith("helloref: "), outcome.errors
    assert saw_no_login(server)
