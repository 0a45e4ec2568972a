"""Surrogates of one class output, from a table or from images."""
