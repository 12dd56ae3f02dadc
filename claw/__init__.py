"""claw: drive the coding agents on your machine from chat."""

__version__ = "0.1.0"
