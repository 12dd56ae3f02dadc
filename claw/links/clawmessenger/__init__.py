"""The link to ClawMessenger, a chat app whose messages travel over RongCloud IM.

An account of claw's is a "node" in the app. The vendor has had two services, the classic and the paired one.
They share RongCloud and most message formats, and differ in their HTTP API and in who answers in a group.

    link, sender        the `Link`: one connection's life, and what is sent on it
    setup               all that `claw setup` and `claw doctor` use
    service             what the two services have in common
    classic             the classic service
    paired, relay       the paired service, and the turns that its server hands out in groups
    content, events, app_requests, cards, streams, orders
                        the app's message formats, with no I/O
    rongcloud/          the RongCloud client
"""
