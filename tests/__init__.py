"""The tests. Each package of claw has a folder of the same name here."""
