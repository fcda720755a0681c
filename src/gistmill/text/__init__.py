"""Word and sentence segmentation, vocabularies and detokenization."""
