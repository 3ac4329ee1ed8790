"""Wiring and lifecycle: policies and members in, status out."""
