"""What `claw doctor` checks. A new check is a function, and a row in `table`."""
