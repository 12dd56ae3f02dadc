"""The models that a node offers to ClawMessenger's discussions.

The catalog lists each under a route, `codex/<model>`. A coordinator may ask for those routes and no others.
"""

from collections.abc import Sequence

from claw.discussion.frames import CatalogRequest
from claw.discussion.replies import Catalog
from claw.discussion.values import Id, Invalid, ModelRoute, conforms

PROVIDER = "codex"
# The protocol's limits on a catalog.
MAX_MODELS = 500
MAX_ID_BYTES = 128


def catalog(request: CatalogRequest, models: Sequence[str], default: str | None) -> Catalog:
    """The answer to a catalog request. It names the default only if that is among the models."""
    routes = _routes(models)
    entries = [{"id": model, "name": model} for model in routes.values()]
    return Catalog(
        request.request_id,
        default_model=next((route for route, model in routes.items() if model == default), None),
        providers=({"id": PROVIDER, "name": "Codex", "models": entries},) if entries else (),
    )


def resolve(route: str | None, models: Sequence[str]) -> str | None:
    """The model for one turn, or None for the default. A route that is not published raises `Invalid`."""
    if route is None:
        return None
    if (model := _routes(models).get(route)) is None:
        raise Invalid("the model is not listed")
    return model


def unpublished(models: Sequence[str]) -> list[str]:
    """The configured models that the catalog leaves out."""
    published = set(_routes(models).values())
    return [model for model in models if model not in published]


def _routes(models: Sequence[str]) -> dict[str, str]:
    """The models by route, without ids that break the rules: readers would reject the whole catalog."""
    usable = [
        model
        for model in dict.fromkeys(models)
        if conforms(model, Id)
        and conforms(f"{PROVIDER}/{model}", ModelRoute)
        and len(model.encode(errors="surrogatepass")) <= MAX_ID_BYTES
    ]
    return {f"{PROVIDER}/{model}": model for model in usable[:MAX_MODELS]}
