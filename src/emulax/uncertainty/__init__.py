"""Predictive distributions, and wrappers that make one model out of others."""
