"""The policies and members in force."""
