"""From files and arrays to named, checked and encoded runs."""
