"""The equation language, and problems written in it. No text is ever run as code."""
