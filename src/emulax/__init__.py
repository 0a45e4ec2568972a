"""Surrogate models of simulations, with error bars that hold."""
