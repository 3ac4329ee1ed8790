"""How things stand: one model, and its way to and from the resources' status and metrics."""
