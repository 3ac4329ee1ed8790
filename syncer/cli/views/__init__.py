"""How each result looks on a terminal, and the question before a removal."""
