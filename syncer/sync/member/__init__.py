"""One member's side of the engine: its records, its queue and each pass over a copy."""
