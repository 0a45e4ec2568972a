"""Typed settings: the one source for Python keywords, `--set`, help and docs. No JAX here."""
