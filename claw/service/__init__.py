"""What a long-running process needs: ownership of its files, a heartbeat and logs."""
