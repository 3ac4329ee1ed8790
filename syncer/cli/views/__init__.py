"""How each result looks on a terminal. Values in, text out: nothing here reaches a cluster."""
