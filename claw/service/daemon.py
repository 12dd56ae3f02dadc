# TEMPORARY: this whole file
from claw.service.lifecycle import start_daemon as start_daemon
