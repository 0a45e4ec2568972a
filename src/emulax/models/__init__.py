"""Model families: encoded arrays in, moments out."""
