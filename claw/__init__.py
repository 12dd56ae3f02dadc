"""claw: drive the coding agents on your machine from chat."""
