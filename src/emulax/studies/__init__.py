"""Jobs that put a surrogate to work, or that lead up to one."""
