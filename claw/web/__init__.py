"""The built-in web chat. Only `switch` may be imported while the page is off."""
