"""A prompt on its way to an agent and back. `job.py` has the steps, and the other modules their parts."""
