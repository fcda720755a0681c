"""From a text to encoder inputs: sentence selection and tokenizers."""
