from tests.service.test_lifecycle import DEAF, spawned  # noqa: F401  # TEMPORARY: this whole file
