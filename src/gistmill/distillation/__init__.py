"""Label documents with a teacher, and train a student on the labels."""
