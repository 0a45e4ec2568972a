"""Surrogates whose inputs or outputs are fields."""
