"""How a command says no."""


class Refused(Exception):
    """The text tells the chat, in its language, why a message is not carried out."""
