"""The catalog of models, and the routes that name them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.discussion.frames import CatalogRequest
from claw.discussion.models import catalog, resolve
from claw.discussion.replies import Catalog
from claw.discussion.values import Invalid

REQUEST = CatalogRequest("q1", 1)
names = st.text("ab/ 中", max_size=2)


def published(models):
    return [model["id"] for one in catalog(REQUEST, models, None).providers for model in one["models"]]


def test_the_catalog_names_a_default_only_if_it_is_listed():
    provider = {"id": "codex", "name": "Codex", "models": [{"id": "a", "name": "a"}]}
    assert catalog(REQUEST, ["a"], "a") == Catalog("q1", "codex/a", (provider,))
    assert catalog(REQUEST, [], "a") == Catalog("q1", None, ())


def test_ids_that_would_spoil_the_catalog_are_left_out():
    assert published(["a", "a", "org/b", "c d", "中" * 43, "", "e"]) == ["a", "e"]
    assert len(published([f"m{n}" for n in range(501)])) == 500


def test_no_route_means_the_default():
    assert resolve(None, ["a"]) is None


@given(st.lists(names, max_size=6), st.sampled_from(["codex", "Codex", "other"]), names)
def test_exactly_the_published_models_can_be_routed_to(models, provider, name):
    if provider == "codex" and name in published(models):
        assert resolve(f"codex/{name}", models) == name
        assert name in models
    else:
        with pytest.raises(Invalid):
            resolve(f"{provider}/{name}", models)
