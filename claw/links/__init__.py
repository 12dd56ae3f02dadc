"""One folder for each IM, and the actor that keeps any of them connected."""
