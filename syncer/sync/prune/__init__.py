"""Removing a copy, for a run and for `prune`, `release` and `unjoin` alike."""
