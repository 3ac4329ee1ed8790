"""What each one-shot command does. `cli` has its flags, and prints the values returned here.

Those of `diff`, `status`, `explain` and `check` are also their JSON, so field names are public.
"""
