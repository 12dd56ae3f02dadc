# TEMPORARY
from claw.links.clawmessenger import setup

renew, invite, wait_for_approval = setup.renew_binding, setup.request_binding, setup.wait_for_approval
