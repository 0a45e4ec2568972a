"""Show why a surrogate can be trusted: figures, and a page that needs nothing else."""
