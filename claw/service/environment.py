# TEMPORARY: this whole file
from claw.service.systemd import carried_variables as carried_variables
from claw.service.systemd import left_behind as left_behind
from claw.service.systemd import needed_by_agents as needed_by_agents
