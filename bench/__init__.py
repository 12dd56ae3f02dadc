"""What claw costs: the time it adds to a turn, and the memory it holds when idle."""
