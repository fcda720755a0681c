"""The model directory: its format, and reading and writing it."""
