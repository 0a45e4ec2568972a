"""Jobs that use surrogates, or many fits of them."""
