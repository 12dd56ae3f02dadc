"""Settings, and the files that lie beside them."""
