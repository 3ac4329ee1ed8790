"""The two resources and their files, the marks on copies, and the words that all else uses."""
