"""Named arrays, perhaps in groups: NumPy archives, MATLAB files and HDF5."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import POSITION
from unmodeled._logs.roles import find
from unmodeled._logs.table import Table, check_size, reading, skipped
from unmodeled._types import Array

Warner = Callable[[str], None]
Tree = dict[tuple[str, ...], Array]
"""By the names of its groups and then its own. An empty array stands for what is not numbers."""
_WIDEST, _NOTHING = 256, np.zeros(0)


def numpy(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    with reading(path, "a NumPy archive"), np.load(path, allow_pickle=False) as stored:
        return _tables(path, dict(_leaves((), dict(stored))), headers, warn)


def matlab(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    from scipy.io import loadmat

    with reading(path, "a MATLAB file"), path.open("rb") as file:
        stored = {n: v for n, v in loadmat(file, simplify_cells=True).items() if n[:2] != "__"}
        return _tables(path, dict(_leaves((), stored)), headers, warn)


def hdf5(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    import h5py

    tree: Tree = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and not name.startswith("#"):
            flat = len([size for size in node.shape or () if size > 1]) in (1, 2)
            wanted = flat and node.attrs.get("MATLAB_class") != b"char" and not node.external
            check_size(path, node.size * wanted, 1)
            unit = np.array(node.attrs.get("units", node.attrs.get("unit", ""))).astype(str).flat[0]
            *groups, own = name.split("/")
            place = *groups, f"{own} [{unit}]" if unit else own
            tree.update(_leaves(place, node[()] if wanted else _NOTHING))

    with reading(path, "HDF5"), h5py.File(path) as file:
        file.visititems(visit)
        if "data" in file and "env_args" in file["data"].attrs:
            rate = json.loads(file["data"].attrs["env_args"])["env_kwargs"].get("control_freq", 20)
            return _robomimic(path, tree, rate, headers, warn)
    return _tables(path, tree, headers, warn)


def _leaves(place: tuple[str, ...], node: Any) -> Iterator[tuple[tuple[str, ...], Array]]:
    if getattr(getattr(node, "dtype", None), "names", None):
        node = {field: node[field] for field in node.dtype.names}
    elif isinstance(node, list) or (isinstance(node, np.ndarray) and node.dtype == object):
        node = {str(i): part for i, part in enumerate(np.ravel(np.array(node, object)), 1)}
    if isinstance(node, Mapping):
        for name, part in node.items():
            yield from _leaves((*place, str(name)), part)
    elif (values := np.squeeze(node)).dtype.kind in "mM":
        yield place, (values - values.dtype.type(0, "s")) / np.timedelta64(1, "s")
    else:
        numbers = values.dtype.kind in "biuf" and values.ndim in (1, 2)
        yield place, values.astype(float) if numbers else _NOTHING


def _columns(tree: Tree) -> Tree:
    """A matrix gives NAME[0], NAME[1] and so on. It runs along a vector's length, or its longer."""
    lengths, found = {len(values) for values in tree.values() if values.ndim == 1}, Tree()
    for (*groups, name), values in tree.items():
        if values.ndim == 2:
            rows = max(values.shape, key=lambda size: (size in lengths, size))
            values = values if len(values) == rows else values.T
        if values.ndim == 1 or values.shape[1] > _WIDEST:
            found[*groups, name] = values if values.ndim == 1 else _NOTHING
            continue
        stem, bracket, unit = name.partition(" [")
        for i, column in enumerate(values.T):
            found[*groups, f"{stem}[{i}]{bracket}{unit}"] = column
    return found


def _tables(path: Path, tree: Tree, headers: HeaderReader, warn: Warner) -> list[Table]:
    """Numbered groups with clocks of their own are episodes, and other such groups are streams."""
    tree, clocks = _columns(tree), dict[tuple[str, ...], tuple[str, ...]]()
    for place, values in tree.items():
        if len(values) and (headers.is_time(place[-1]) or headers.is_time(".".join(place))):
            clocks.setdefault(place[:-1], place)
    groups = {group: Tree() for group in clocks or [()]}
    longest, left = max(map(len, tree.values()), default=0), []
    for place, values in tree.items():
        around = [group for group in groups if place[: len(group)] == group]
        group = max(around or groups, key=len)
        if len(values) == (len(tree[clocks[group]]) if clocks else longest):
            groups[group][place[len(group) * bool(around) :]] = values
        else:
            left.append(".".join(place))
    for warning in skipped(path, "what does not have a number for each time", left):
        warn(warning)
    things = (*headers.scene.bodies, *headers.scene.joints) if headers.scene else ()
    stems = {re.sub(r"\d+", "", ".".join(group)) for group in groups}
    if len(stems) == 1 and not any(find(group[-1], things) for group in groups if group):
        order = sorted(groups, key=lambda group: [*map(int, re.findall(r"\d+", "/".join(group)))])
        named = {g: [(_header(g, p, headers), v) for p, v in groups[g].items()] for g in order}
        return [Table.of(path, own, ".".join(g) * (len(named) > 1)) for g, own in named.items()]
    series = [
        (".".join(group + place), tree[clocks[group]], values)
        for group, own in groups.items()
        for place, values in own.items()
        if group + place != clocks[group]
    ]
    clock = next(iter(clocks.values()))
    return [Table.merged(path, series, _header(clock[:-1], clock[-1:], headers))]


def _header(group: tuple[str, ...], place: tuple[str, ...], headers: HeaderReader) -> str:
    """Without its group, unless an option has it with that."""
    whole = ".".join(group + place)
    return whole if headers.mentions(whole) else ".".join(place)


def _robomimic(
    path: Path, tree: Tree, rate: float, headers: HeaderReader, warn: Warner
) -> list[Table]:
    """Its `obs/NAME_pos` and `obs/NAME_quat` are poses, with the quaternion as x, y, z, w."""
    demos, left = dict[str, list[tuple[str, Array]]](), []
    things = (*headers.scene.bodies, *headers.scene.sites) if headers.scene else ()
    for (top, demo, *place), values in ((k, v) for k, v in tree.items() if len(k) > 2):
        if top != "data" or place[0] not in ("actions", "obs") or not len(values):
            left.append(".".join(place))
            continue
        thing, _, kind = (name := place[-1]).rpartition("_")
        columns = np.atleast_2d(values.T)
        parts = {("pos", 3): POSITION, ("quat", 4): ("qx", "qy", "qz", "qw")}.get(
            (kind, len(columns))
        )
        names = [f"{name}[{i}]" for i in range(len(columns))]
        if parts and (find(thing, things) or not things):
            names = [f"{thing}.{part}" for part in parts]
        own = demos.setdefault(demo, [("time [s]", np.arange(len(values)) / rate)])
        own += zip(names, columns, strict=True)
    for warning in skipped(path, "what is no action or short observation", left):
        warn(warning)
    order = sorted(demos, key=lambda demo: (len(demo), demo))
    found = [Table.of(path, demos[demo], demo * (len(demos) > 1)) for demo in order]
    inputs = frozenset(h for table in found for h in table.headers if h.startswith("actions["))
    return [replace(table, inputs=inputs, defined=True) for table in found]
