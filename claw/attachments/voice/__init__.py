"""Speech recognition, behind `claw.attachments.transcriber`. claw imports it at the first voice note.

The modules under `worker` run only in the child process. They alone import the `voice` extra's libraries.
"""
