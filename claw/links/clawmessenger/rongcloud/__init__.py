"""A client for RongCloud IM over WebSocket. It knows nothing of ClawMessenger.

`client` asks `navigation` for servers and opens a `connection`, which `inbox`, `sending` and `uploads` use.
`frames` and `records` are the wire format, with no I/O.

RongCloud's server is known only by what its web SDK sends and accepts. Times are milliseconds by its clock.
"""
