"""A normal likelihood of the readings, made diagonal once so that each evaluation is cheap."""

from typing import NamedTuple, Self

import numpy as np

from emulax.data.values import Values, namespace
from emulax.studies.inference.errors import Errors

PRIOR_SHARE, PRIOR_WIDTH = 0.1, 1.5
"""An unknown size is lognormal: its median as a share of the output's spread, and its log's std."""


class Gaussian(NamedTuple):
    values: Values
    whitener: Values
    """Makes the errors independent, with variances 1 + strengths @ sizes**2."""
    strengths: Values
    typical: Values

    @classmethod
    def of(cls, values: np.ndarray, errors: Errors, own: np.ndarray, spreads: np.ndarray) -> Self:
        """`own` is the surrogate's covariance. Readings with an unknown size form a block apart."""
        from scipy.linalg import eigh, solve_triangular

        fixed = errors.covariance + own
        fixed += np.diag(1e-10 * fixed.diagonal() + (1e-8 * spreads) ** 2)
        whitener, strengths = np.zeros_like(fixed), np.zeros((len(values), len(errors.unknowns)))
        rest = np.ones(len(values), bool)
        for place, (_, rows, shape) in enumerate(errors.unknowns):
            block, rest[rows] = np.ix_(rows, rows), False
            strengths[rows, place], whitener[block] = eigh(shape, fixed[block])
        if rest.any():
            root = np.linalg.cholesky(fixed[np.ix_(rest, rest)])
            whitener[np.ix_(rest, rest)] = solve_triangular(root, np.eye(len(root)), lower=True).T
        typical = np.array([PRIOR_SHARE * spreads[each.rows].mean() for each in errors.unknowns])
        return cls(values, whitener, strengths.clip(0), typical)

    def sizes(self, normal: Values) -> Values:
        return self.typical * namespace(normal).exp(PRIOR_WIDTH * normal)

    def standardised(self, predicted: Values, normal: Values) -> tuple[Values, Values]:
        """Independent errors of variance 1, and the variances that they had."""
        variances = 1 + self.sizes(normal) ** 2 @ self.strengths.T
        return (self.values - predicted) @ self.whitener / variances**0.5, variances

    def log_prob(self, predicted: Values, normal: Values) -> Values:
        errors, variances = self.standardised(predicted, normal)
        return -0.5 * (errors**2 + namespace(errors).log(variances)).sum(axis=1)
