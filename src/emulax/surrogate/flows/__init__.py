"""Surrogates of a table whose outputs have any joint distribution."""
