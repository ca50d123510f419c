from unmodeled.worlds import Argument, Blueprint, Call, Goal, Level, Task, Within, physics

LEAK = physics('''
from unmodeled import Mechanism, Param

class Tank(Mechanism):
    inflow = Param(1.0, low=0)
    leak = Param(0.8, low=0)

    def step(self, sim):
        depth = sim.reading("depth")
        depth.change(self.inflow * sim.input("pump") - self.leak * depth.value)
''')


class Tank(Blueprint):
    budget = 300

    def draw(self, random):
        truth = {"Tank.inflow": random.uniform(1.5, 2.5), "Tank.leak": random.uniform(0.6, 1.0)}

        def task(name, depth):
            goal = Goal(f"Fill the tank to {depth}.", (Within(("depth",), (depth,), (0.02,)),))
            level = Level(
                name,
                test=name == "test",
                goal=goal,
                noise={"depth": 0.002},
                inputs=(Argument("pump", 0.0, 1.0),),
                readings={"depth": 0.0},
            )
            return Task(level, LEAK, truth)

        return [task("train", 0.4), task("test", 0.8)]


def thermostat(tools):
    while True:
        (aim,) = tools.describe().goal.reach[0].centre
        while tools.progress().left and not tools.observe().solved:
            pump = 8 * (aim - tools.observe().values["depth"]) + 0.4 * aim
            tools.act([Call("apply", (), (min(max(pump, 0), 1),))], "to close the gap")
        if not tools.next_level():
            return
