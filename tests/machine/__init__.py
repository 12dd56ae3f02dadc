"""A hypothesis state machine that checks the six promises through crashes and faults."""
