"""ROUGE, text statistics, significance tests, and the Lead baseline."""
