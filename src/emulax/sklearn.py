"""Surrogates as scikit-learn estimators, for pipelines and model selection."""

from typing import Any, Self

import numpy as np

from emulax.data.table import Table
from emulax.errors import InputError
from emulax.surrogate.fit import fit
from emulax.surrogate.prediction import Prediction

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise InputError("The estimators need an extra: pip install 'emulax[sklearn]'") from error

_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_min_samples": 3}


class _Estimator(BaseEstimator):
    """`model`, `time_limit` and the `settings` are those of `emulax.fit`."""

    def __init__(
        self,
        model: str = "auto",
        *,
        settings: dict[str, Any] | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model, self.settings = model, settings
        self.time_limit, self.random_state = time_limit, random_state

    def _fit(self, x: np.ndarray, results: dict[str, np.ndarray], **roles: Any) -> Self:
        inputs = {f"x{place}": column for place, column in enumerate(x.T)}
        options: dict[str, Any] = {"model": self.model, "time_limit": self.time_limit, **roles}
        options |= {"seed": check_random_state(self.random_state).randint(2**31), "progress": False}
        self.surrogate_ = fit(
            Table(inputs | results),
            inputs=list(inputs),
            outputs=list(results),
            **options | (self.settings or {}),
        )
        return self

    def _prediction(self, x: Any) -> Prediction:
        check_is_fitted(self)
        return self.surrogate_.predict(validate_data(self, x, reset=False, dtype=np.float64))


class SurrogateRegressor(MultiOutputMixin, RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, multi_output=True, y_numeric=True, **_CHECKS)
        self._shape = y.shape[1:]
        columns = y.reshape(len(y), -1).astype(float).T
        return self._fit(x, {f"y{place}": column for place, column in enumerate(columns)})

    def predict(self, X: Any, return_std: bool = False) -> Any:
        found = self._prediction(X)
        mean, std = (
            np.column_stack(list(each.values())).reshape(-1, *self._shape)
            for each in (found.mean, found.std)
        )
        return (mean, std) if return_std else mean


class SurrogateClassifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, **_CHECKS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("A classifier cannot be fitted to only one class.")
        return self._fit(x, {"y": codes}, categorical="y")

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.column_stack(list(self._prediction(X).probabilities["y"].values()))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
