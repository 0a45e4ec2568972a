"""Neural operators as models of fields."""
