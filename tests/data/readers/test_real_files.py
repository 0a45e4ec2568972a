"""Files as their owners saved them. They are kept outside the repository."""

from pathlib import Path

import pytest

from emulax.data.readers import read_table

MESSY = Path(__file__).parents[4] / "shared" / "data" / "messy"
pytestmark = pytest.mark.skipif(not MESSY.is_dir(), reason="the real files are absent")

# Rows, names, and the first row.
READINGS = {
    "air_quality_semicolon.csv": (
        9357,
        "Time,CO(GT),PT08.S1(CO),NMHC(GT),C6H6(GT),PT08.S2(NMHC),NOx(GT),PT08.S3(NOx),NO2(GT),"
        "PT08.S4(NO2),PT08.S5(O3),T,RH,AH",
        ["18.00.00", 2.6, 1360, 150, 11.9, 1046, 166, 1056, 113, 1692, 1268, 13.6, 48.9, 0.7578],
    ),
    "openfoam_forceCoeffs.dat": (
        41,
        "Time,Cm,Cd,Cl,Cl(f),Cl(r)",
        [0, -0.0041173447, 0.426487688, 0.000423008418, -0.0039058405, 0.00432884891],
    ),
    "dakota_tabular.dat": (
        47,
        "eval_id,interface,w,t,L,p,E,X,Y,mass,stress,displacement",
        [1, "NO_ID", 1, 1, 10, 500, 29000000, 5, 5, 2.893518519, 600, 0.0009753196982],
    ),
    "ansys_DesignPointLog.csv": (1, "Name,P1", ["DP 0", 0.00082606516]),
    "openfast_output.out": (21, "Time,GenSpeed", [0, 944.1]),
    "turbine_power_curve.csv": (
        59,
        "Wind Speed [m/s],Power [kW],Cp [-],Thrust [kN],Ct [-]",
        [2.999999831, 70.021377, 0.100335552, 593.964861, 0.819748943],
    ),
}


@pytest.mark.parametrize("file", READINGS)
def test_reading(file, caplog):
    rows, names, first = READINGS[file]
    table = read_table(MESSY / file)
    assert (len(table), list(table.columns)) == (rows, names.split(","))
    assert [column[0] for column in table.columns.values()] == first
    assert not caplog.text


def test_further_down():
    air = read_table(MESSY / "air_quality_semicolon.csv").columns
    assert [(air[name] == -200).sum() for name in ("CO(GT)", "NMHC(GT)")] == [1683, 8443]
    assert read_table(MESSY / "openfoam_forceCoeffs.dat").columns["Cl"][-1] == -39.6234479
    assert read_table(MESSY / "openfast_output.out").units == {"Time": "s", "GenSpeed": "rpm"}
