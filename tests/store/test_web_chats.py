from claw.core.keys import ChatKey


def test_a_deleted_web_chat_is_not_remembered(store):
    chat = ChatKey("web", "private", store.web_chats.create())
    store.chats.move(chat, "shop")
    assert store.chats.place(chat) == "shop"
    store.web_chats.delete(chat.peer)
    store.deleted_chats.erase("web")
    assert store.chats.place(chat) is None
