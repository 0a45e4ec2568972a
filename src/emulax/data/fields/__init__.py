"""Runs whose inputs or outputs are fields: on grids, meshes and curves, steady or in time."""

from emulax.data.fields.domains import Grid, Points

__all__ = ["Grid", "Points"]
