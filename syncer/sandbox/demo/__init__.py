"""The demo: a `stage` of real clusters, and the `story` told on it."""
