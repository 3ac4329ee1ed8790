"""From files and plain data to policies and members, with every fault named."""
