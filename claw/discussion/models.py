"""The models that a node publishes, and the routes that name them."""

from collections.abc import Sequence

from claw.discussion.frames import CatalogRequest
from claw.discussion.replies import Catalog
from claw.discussion.values import Id, Invalid, Route, conforms

PROVIDER = "codex"
MAX_MODELS = 500
MAX_ID_BYTES = 128


def catalog(request: CatalogRequest, models: Sequence[str], default: str | None) -> Catalog:
    """The listed models. The default is named only if it is among them."""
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
    """The listed models that the catalog leaves out."""
    published = set(_routes(models).values())
    return [model for model in models if model not in published]


def _routes(models: Sequence[str]) -> dict[str, str]:
    """Leaves out ids that a catalog cannot hold: for one of them, its readers would reject it whole."""
    usable = [
        model
        for model in dict.fromkeys(models)
        if conforms(model, Id)
        and conforms(f"{PROVIDER}/{model}", Route)
        and len(model.encode(errors="surrogatepass")) <= MAX_ID_BYTES
    ]
    return {f"{PROVIDER}/{model}": model for model in usable[:MAX_MODELS]}
