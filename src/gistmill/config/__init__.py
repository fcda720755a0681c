"""Model settings, presets and generation options."""
