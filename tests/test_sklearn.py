import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from emulax.sklearn import SurrogateClassifier, SurrogateRegressor


@pytest.mark.parametrize("kind", [SurrogateRegressor, SurrogateClassifier])
def test_estimator_checks_pass(kind):
    check_estimator(kind("linear"), on_skip=None)


def test_they_work_in_cross_validated_pipelines():
    x = np.random.default_rng(0).normal(size=(60, 2))
    cases = (SurrogateRegressor, x @ [1, 2]), (SurrogateClassifier, np.where(x[:, 0] > 0, 10, 9))
    for kind, y in cases:
        assert (
            cross_val_score(make_pipeline(StandardScaler(), kind("linear")), x, y, cv=2).min()
            > 0.85
        )
