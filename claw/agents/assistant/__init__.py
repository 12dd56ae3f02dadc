"""The assistant: a main agent on any OpenAI-compatible chat service."""
