"""The engine: it copies, repairs and removes. `host/` and `member/` are its own."""
