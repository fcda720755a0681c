"""ONNX Runtime sessions, and the int8 arithmetic of their graphs."""
