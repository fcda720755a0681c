"""Checking summary sentences against their source, and repairing them."""
