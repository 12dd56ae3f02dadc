"""The models that Codex offers, with their reasoning efforts."""

from pathlib import Path

from claw.agents.codex import wire
from claw.agents.rpc import Rpc
from claw.core.features import ModelOffer

MAX_MODELS = 200  # Codex has about a dozen


async def list_models(rpc: Rpc, folder: Path) -> list[ModelOffer]:
    """Codex's own list, and first the model of config.toml if that is not in it. Raises `RpcError`."""
    chosen = (await rpc.call("config/read", {"cwd": str(folder)}, wire.ConfigReply)).config.model
    query = {"limit": MAX_MODELS, "includeHidden": True}  # the chosen one may be hidden
    offers = [
        ModelOffer(
            model.id,
            model.display_name,
            tuple(effort.reasoning_effort for effort in model.supported_reasoning_efforts),
            is_default=model.id == chosen if chosen else model.is_default,
        )
        for model in (await rpc.call("model/list", query, wire.Models)).data
        if not model.hidden or model.id == chosen
    ]
    if chosen and not any(offer.is_default for offer in offers):
        offers.insert(0, ModelOffer(chosen, is_default=True))
    return offers
