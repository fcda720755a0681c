"""Runtimes that implement `decoding.engine.Engine`."""
