"""What a member should hold and what to do about it. Pure: no I/O and no clock."""
