"""What each simulator cannot do."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec

import mujoco

from unmodeled._errors import InputError
from unmodeled._simulate.system import System

TARGETS = {"mujoco": "mujoco", "mjx": "mujoco.mjx", "warp": "mujoco_warp"}
"""Each one's module."""


def refuse_mechanisms(system: System, target: str) -> None:
    """Raises InputError, which names the mechanism and the feature."""
    for name in system.program.summaries:
        if not (trace := system.only(name).trace):
            raise InputError(
                f"{name} cannot be exported, as it needs Python's own numbers. Write its branches "
                "with np.where, or use Model.apply."
            )
        if target == "mjx" and trace.added[1]:
            raise InputError(
                f"{name} senses the contacts of a body, and MJX has no contact sensor for bodies. "
                "Export to warp or mujoco."
            )


def check_scene(model: mujoco.MjModel, target: str) -> list[str]:
    """Warnings. What the simulator itself refuses raises InputError."""
    if target == "mujoco":
        return []
    if not find_spec(TARGETS[target]):
        return [
            f"{target} is not installed, so it was not asked whether it can load the scene. "
            f"To run the export, install it: pip install '.[{target}]'"
        ]
    try:
        with redirect_stdout(sys.stderr):  # Warp greets on standard output.
            import_module(TARGETS[target]).put_model(model)
    except NotImplementedError as error:
        raise InputError(
            f"{target} cannot simulate this scene: {str(error).rstrip('.')}. Give --scene one "
            "without that, or export to another simulator."
        ) from None
    creeps = target == "mjx" and model.opt.noslip_iterations
    return ["MJX has no NoSlip pass, so a joint that dry friction holds will creep."] * bool(creeps)
