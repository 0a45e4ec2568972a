import pytest

from emulax import InputError
from emulax.settings.flows import FlowSettings
from emulax.settings.models import AutoSettings, GPSettings, MLPSettings


def test_text_and_python_values_agree():
    typed = MLPSettings.parse({"Learning-Rate": "1e-3", "steps": "2e3", "batch_size": "auto"})
    assert typed == MLPSettings(learning_rate=0.001, steps=2000)
    assert GPSettings.parse({"kernel": "RBF * linear + periodic", "warp": "No"}).terms == [
        ["rbf", "linear"],
        ["periodic"],
    ]


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (MLPSettings, {"widht": 3}, "Did you mean 'width'"),
        (MLPSettings, {"width": 2.5}, "whole number from 1 to 4096"),
        (MLPSettings, {"steps": "inf"}, "whole number of at least 1"),
        (MLPSettings, {"learning_rate": "nan"}, "number of at least"),
        (MLPSettings, {"optimizer": "newton"}, "one of adam, sgd, lbfgs"),
        (GPSettings, {"kernel": "matern5"}, "Did you mean 'matern52'"),
        (GPSettings, {"warp": "maybe"}, "true or false"),
        (GPSettings, {"members": 3}, "no setting 'members'"),
    ],
)
def test_bad_settings_are_named(kind, values, message):
    with pytest.raises(InputError, match=message):
        kind.parse(values)


@pytest.mark.parametrize("tried", [MLPSettings, FlowSettings])
def test_what_auto_accepts_suits_the_models_that_it_tries(tried):
    assert tried.sharing(AutoSettings(members=256)).members == 256
