# TEMPORARY: this whole file
import sys

from claw.service import lifecycle
from claw.service.lifecycle import STOP_TIMEOUT as STOP_TIMEOUT
from claw.service.lifecycle import stop_service as stop_service
from claw.service.lifecycle import systemctl as systemctl
from claw.service.lifecycle import verified_process as verified_process

PATIENCE = STOP_TIMEOUT
vars(lifecycle)["PATIENCE"] = PATIENCE
sys.modules[__name__] = lifecycle
