"""Where policies and members come from, and the snapshot of those in force."""
