"""Generation in PyTorch. Within the loop, only the stop test reads a value from the device."""
