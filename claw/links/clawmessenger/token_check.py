from claw.links.clawmessenger.setup import token_holder as token_holder  # TEMPORARY
