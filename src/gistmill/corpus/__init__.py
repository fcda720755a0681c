"""Read documents and pairs from files, and write tables of summaries."""
