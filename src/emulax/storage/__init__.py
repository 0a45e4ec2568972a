"""Named arrays and a JSON header in one checked file, written atomically."""
