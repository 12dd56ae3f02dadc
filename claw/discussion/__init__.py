"""Discussions: several agents take turns to speak on a topic, and a host sums up.

A *coordinator* runs each discussion. It sends a *node* one piece of *work* at a time, as a JSON *frame*:
an assignment (speak) or a host turn (decide). The node runs that work on an agent and sends frames back.

On ClawMessenger the coordinator is a server, claw is one node among other people's, and frames enter at
`router`. In a roundtable of the user's own agents, `local` is the coordinator. Both use the same actor:

    router or local -> actor (one for each discussion) -> turn (one for each piece of work) -> seat -> agent

The other modules do no I/O. They read and write the protocol, and build the prompts.
"""
