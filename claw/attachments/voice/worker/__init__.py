"""The child process that decodes and transcribes voice notes. `__main__` is its program."""
