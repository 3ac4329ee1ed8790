"""Admission on members: Deny and Rewrite."""
