"""Physics-informed networks, trained by Gauss-Newton steps in float64."""
