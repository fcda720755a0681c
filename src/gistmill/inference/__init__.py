"""Loading a model, and the pipeline from documents to summaries."""
