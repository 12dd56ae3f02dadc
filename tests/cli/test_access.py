from functools import partial

from claw.chat.access import redeem_code
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER
from claw.store.store import open_store
from tests.cli.rig import claw


def test_pair_prints_a_code_then_lists_and_revokes_its_user(tmp_path):
    config = tmp_path / "claw.json"
    pair = partial(claw, "--config", config, "pair")
    code = pair().output.split()[-1]
    with open_store(Paths(config).store) as store:
        assert code.encode() not in b"".join(file.read_bytes() for file in tmp_path.iterdir())
        assert redeem_code(store, CLAWMESSENGER, "carol", code)
    assert pair("--list").output.startswith("carol\t")
    assert pair("--revoke", "carol").exit_code == 0
    again = pair("--revoke", "carol")
    assert again.exit_code == 1 and "has not paired" in again.output
