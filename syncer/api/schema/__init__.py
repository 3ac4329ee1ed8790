"""The models as CRDs, and as a JSON Schema for editors."""
