"""The two resources, the files that hold them, and the marks on copies."""
