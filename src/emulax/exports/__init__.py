"""A surrogate for other runtimes, derived from its own prediction function."""
