"""Files that come in with messages, and files that go out."""
