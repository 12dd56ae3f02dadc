"""Each fake IM against its platform's leading SDK, which proves framing and field names, not limits.

No SDK runs on Trio, so each `*_client` is a child process. It reads `[name, *arguments]` lines, and writes
`[kind, data]` lines: a "result" for each call, and the SDK's own events.
"""
