"""The messages and protocols that the other packages share. It holds no feature's logic."""
