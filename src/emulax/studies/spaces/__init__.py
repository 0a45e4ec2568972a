"""The inputs that a study ranges over."""
