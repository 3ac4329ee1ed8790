"""The test harness. docs/development.md shows how to use it."""
