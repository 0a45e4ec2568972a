"""Search for the settings of a model."""
