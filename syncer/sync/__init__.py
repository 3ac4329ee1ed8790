"""The running engine: sources, each member's workers, writing and pruning."""
