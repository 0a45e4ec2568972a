import pytest

from emulax.data.aids import fidelities
from emulax.data.readers import read_table


@pytest.mark.parametrize(
    "order", [["3", "2", "0.5"], ["1e-05", "0.001", "0.1"], ["8-8", "4-4", "2-2"]]
)
def test_the_rarest_fidelity_is_the_best(order):
    table = read_table({"mesh": [order[2]] * 5 + [order[0]] + [order[1]] * 3})
    assert fidelities(table, "mesh") == ("mesh", order)
