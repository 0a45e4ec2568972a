"""Drive the user's solver over a design."""
