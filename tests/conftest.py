"""Settings for every test: seeded hypothesis examples, the mock clock, the markers, and no proxy."""

import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

pytest_plugins = ["tests.clock", "tests.markers"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# Hypothesis also draws from the constants of whatever is imported, so one seed would give other examples
# after other tests. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch, request):
    """A developer's proxy must not see the tests' made-up hosts. Only pip may need it."""
    if not request.node.get_closest_marker("package_index"):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
