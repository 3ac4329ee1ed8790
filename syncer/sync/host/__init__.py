"""The host's side of the engine: its sources, and what each member should hold of them."""
