"""The vocabulary that the other packages meet through. It holds no feature's logic."""
