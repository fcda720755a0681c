"""A model's non-neural components: the concept table and the topic model."""
