"""Run models and baselines over a test set, and compare them."""
