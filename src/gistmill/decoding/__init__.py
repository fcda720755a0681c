"""Beam search, sampling and reranking."""
