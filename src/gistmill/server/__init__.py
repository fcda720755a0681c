"""HTTP servers for summarization and human evaluation."""
