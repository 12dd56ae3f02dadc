# TEMPORARY: this whole file
from claw.system.signals import MARK_VARIABLE as MARK_VARIABLE
from claw.system.signals import end_orphans as end_orphans
