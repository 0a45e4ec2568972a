"""Surrogates that are the solution of an equation."""
