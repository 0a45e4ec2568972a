"""Surrogates of tables: numbers and categories in, numbers out."""
