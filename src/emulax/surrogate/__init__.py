"""The named level: fit a table, choose and calibrate a model, predict in raw units."""
