"""The fake RongCloud, against its JavaScript SDK."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGES = Path(sys.prefix, "rongcloud", "node_modules")
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


@pytest.mark.package_index
def test_rongclouds_own_sdk_and_the_fake_agree(tmp_path, pytestconfig):
    if not (node := shutil.which("node")) or not PACKAGES.exists():
        pytest.skip("RongCloud's SDK is not installed. With npm on PATH, `make test` installs it.")
    if subprocess.run(["env", *ISOLATED, "true"], env=ENV, capture_output=True).returncode:
        pytest.skip("RongCloud's SDK runs only in a network namespace, which needs `unshare` and `ip`.")
    checks = [sys.executable, "-m", "tests.fakes.sdk_checks.rongcloud_checks", node, PACKAGES, tmp_path]
    run = subprocess.run([*ISOLATED, *checks], env=ENV, cwd=pytestconfig.rootpath, timeout=100)
    assert run.returncode == 0
