"""The SQLite file that holds everything claw must remember."""
