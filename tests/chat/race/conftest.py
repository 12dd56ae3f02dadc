from tests.workspace.rig import home, shop

__all__ = ["home", "shop"]
