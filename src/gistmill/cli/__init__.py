"""Commands. Each turns its arguments into one call."""
