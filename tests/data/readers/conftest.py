import pytest

from emulax.data.readers import read_table


@pytest.fixture
def write(tmp_path):
    def write(content, name="runs.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: read_table(write(content), **options)


@pytest.fixture
def cells():
    """A table as lists, with None for NaN so that they can be compared."""
    return lambda table: {
        name: [None if cell != cell else cell for cell in column.tolist()]
        for name, column in table.columns.items()
    }
