"""The ratings matrix, and reading, writing and generating it."""
