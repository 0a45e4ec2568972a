import pytest
from numpy.testing import assert_array_equal

from emulax import InputError
from emulax.data.fields.files import files_bundle, listed_files
from emulax.data.readers import read_table


def bundle_of(folder, second, **more):
    (folder / "a.csv").write_text("x,p [Pa]\n0,1\n1,2\n")
    (folder / "b.csv").write_text(second)
    found = listed_files(read_table({"file": ["a.csv", "b.csv"], **more}), folder)
    return files_bundle(*found, ["p"])


def test_columns_are_matched_by_name(tmp_path):
    bundle = bundle_of(tmp_path, "P [Pa],spare,x\n3.5,9,0\n4,9,2\n", note=["很" * 100 + ".", "ok"])
    assert_array_equal(bundle.fields["p [Pa]"].array, [[1, 2], [3.5, 4]])
    assert_array_equal(bundle.domain.points[..., 0], [[0, 1], [0, 2]])


def test_files_in_differing_units_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"in Pa in a\.csv but in kPa in b\.csv"):
        bundle_of(tmp_path, "x,p [kPa]\n0,1\n1,2\n")
