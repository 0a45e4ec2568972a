"""Which array of the model file holds what of a surrogate of fields."""

from emulax.data.encoders import Scaler
from emulax.data.fields.bundle import Layout, Mesh
from emulax.data.fields.coder import Coder, Profile
from emulax.data.fields.domains import Domain, Grid, Points
from emulax.data.fields.frame import Frame
from emulax.data.schema import Schema
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import named, rebuilt
from emulax.surrogate import registry
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.extent import Extent
from emulax.surrogate.fields.forecast import Forecaster
from emulax.surrogate.fields.novelty import Novelty
from emulax.surrogate.region import Region
from emulax.surrogate.registry import Candidate


def arrays_of(
    domain: Domain,
    mesh: Mesh | None,
    frame: Frame,
    forecaster: Forecaster,
    bands: dict[str, Bands],
    region: Region | None,
    novelty: Novelty | None,
) -> Arrays:
    parts = {
        "domain": domain.axes if isinstance(domain, Grid) else {"points": domain.points},
        "frame": frame,
        "coder": forecaster.coder,
        "typical": forecaster.typical,
        "extent": forecaster.extent,
        "bands": list(bands.values()),
        "region": region,
        "novelty": novelty,
    }
    arrays = named(parts)
    if mesh:
        cells = {f"{place}.{kind}": each for place, (kind, each) in enumerate(mesh.cells)}
        arrays |= {"mesh.vertices": mesh.vertices} | prefixed("mesh.cells", cells)
    return arrays


def restored(schema: Schema, part: Candidate, layout: Layout, arrays: Arrays) -> tuple:
    """The arguments of `arrays_of`."""
    frame, own = rebuilt(Frame, section("frame", arrays)), section("coder", arrays)
    if "domain.points" in arrays:
        domain = Points(arrays["domain.points"])
        home = Points(own["home.points"], own["home.weights"])
    else:
        domain = Grid([arrays[f"domain.{axis}"] for axis in range(len(frame.size))])
        home = Grid(
            [own[f"home.axes.{axis}"] for axis in range(len(frame.size))], frame.periodic.tolist()
        )
    scalers = {
        name: Scaler.restored(section(name, own))
        for name in ("scalars", "fields", "targets", "numbers")
    }
    profiles = tuple(
        rebuilt(Profile, each) for i in (0, 1) if (each := section(f"profiles.{i}", own))
    )
    flags = {"stepping": layout.steps > 0, "moving": layout.moving}
    coder = rebuilt(Coder, own, home=home, profiles=profiles or None, **scalers, **flags)

    family, numbers = registry.field_family(part.model), len(schema.scalars.outputs)
    model = family.restore(section("parts.0", arrays), part.settings, home, schema.levels, numbers)
    ends = section("extent", arrays)
    extent = rebuilt(Extent, ends, levels=schema.levels) if ends else None
    forecaster = Forecaster(
        schema.outputs, coder, model, family.reach(part.settings), arrays["typical"], extent
    )
    bands = {
        each.name: rebuilt(Bands, section(f"bands.{i}", arrays))
        for i, each in enumerate(schema.outputs)
    }
    mesh = region = novelty = None
    if "mesh.vertices" in arrays:
        blocks = sorted(
            (int(k.split(".")[0]), k.split(".")[1], v)
            for k, v in section("mesh.cells", arrays).items()
        )
        mesh = Mesh(arrays["mesh.vertices"], [each[1:] for each in blocks], layout.on_cells)
    if schema.levels:
        region = rebuilt(Region, section("region", arrays), levels=schema.levels)
    if section("novelty", arrays):
        novelty = rebuilt(Novelty, section("novelty", arrays))
    return domain, mesh, frame, forecaster, bands, region, novelty
