"""The long-running process: its session with the host, its Leases and its life."""
