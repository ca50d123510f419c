"""`unmodeled check`."""

from dataclasses import asdict

from unmodeled._cli import options
from unmodeled._cli.running import print_json, working


def check(world: options.World, seeds: options.Seeds = "0-4", json: options.Json = False) -> None:
    """Play each level's reference solution. Exits with 3 if one fails."""
    with working():
        from unmodeled._api.runs.run import check_world
        from unmodeled._cli.screen import Screen

        levels = check_world(world, options.seeds(seeds))
    solved = not any(level.fault for level in levels)
    if json:
        print_json({"world": world, "solved": solved, "levels": [*map(asdict, levels)]})
    else:
        easy = "solved, as it is in the base scene"
        rows = (
            (
                str(c.seed),
                c.level,
                c.fault or ("solved" if c.needs_the_physics else easy),
                str(c.steps),
            )
            for c in levels
        )
        Screen().table(("Seed", "Level", "Result", "Steps"), rows, numbers=[0, 3])
    if not solved:
        raise SystemExit(3)
