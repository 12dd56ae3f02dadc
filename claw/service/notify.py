# TEMPORARY: this whole file
from claw.service.heartbeat import Notifier as Notifier
