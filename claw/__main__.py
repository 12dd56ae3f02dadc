"""`python -m claw`, which is the same as the `claw` command."""

from claw.cli import main

main()
