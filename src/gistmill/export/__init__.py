"""Conversion of networks to ONNX graphs, and of Hugging Face checkpoints to models."""
