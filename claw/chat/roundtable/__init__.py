"""A roundtable as a chat sees it. Between rounds it is only a row in the store."""
