"""All that depends on the operating system: child processes, locks and signals."""
