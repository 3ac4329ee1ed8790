"""What `diff`, `status`, `explain` and `check` find out, as plain values.

Those values are also the commands' JSON output, so their field names are a public format.
"""
