"""The built-in web chat: a link whose connection is an HTTP server, with its page and its API.

A message from the page passes `guard`, a route, `transcript` and `forwarder`. A reply passes `link`,
`transcript` and `live`. Only `startup` may be imported while the web chat is off.
"""
