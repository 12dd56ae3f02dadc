"""What claw does with a message.

The router (`router.py`) passes it through the gate (`gate.py`) to its chat's conversation
(`conversation.py`). There it becomes one job (`job.py`): a turn (`turn/`), a command (`commands/`) or a
round of a roundtable (`roundtable/`). Later messages can change a job that still waits (`joining.py`,
`revisions.py`), and one that never ran can be offered again (`offers.py`).
"""
