"""Everything that we know about particular kinds. `table` holds it; the rest fill its cells."""
