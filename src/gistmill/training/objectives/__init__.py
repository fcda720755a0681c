"""Training objectives: maximum likelihood, adaptation and policy gradient."""
