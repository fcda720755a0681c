"""Training: from pairs to a model directory."""
