"""A `ScanScreen` that only records."""


class Screen:
    """Keeps the links that it is shown, and calls `on_code` after each."""

    def __init__(self, on_code=lambda: None):
        self.links, self._on_code = [], on_code

    def show_code(self, url):
        self.links.append(url)
        self._on_code()
