"""When the agent gives up a model."""

from types import SimpleNamespace

import pytest

from unmodeled._agent.results import Residual, Version
from unmodeled._agent.revision import revise


class Scripted:
    """Stands in for a toolbox whose search and refit leave residuals of the given sizes."""

    def __init__(self, searched, refitted):
        self.sizes, self.versions = {True: searched, False: refitted}, []
        self.present = self.add("old law", 3.8)

    def add(self, source, sigmas):
        residuals = (Residual("log", "train", "thing.x", sigmas, smooth=True),)
        self.versions.append(Version(len(self.versions), source, {"Push": ""}, {}, residuals))
        return self.versions[-1]

    def logs(self):
        return {"log": "train"}

    def describe(self):
        return SimpleNamespace(remote=True)

    def model(self):
        return self.present

    def adopt(self, number):
        self.present = self.versions[number]
        return self.present

    def fit(self, search=False):
        source = "new law" if search else self.present.source
        return self.adopt(self.add(source, self.sizes[search]).number)


@pytest.mark.parametrize(
    ("searched", "refitted", "kept", "explained"),
    [
        (52.0, 3.9, "old law", False),
        (52.0, 1.1, "old law", True),
        (20.0, 30.0, "new law", False),
        (2.0, 3.9, "new law", False),
        (1.2, 1.1, "new law", True),
    ],
)
def test_a_failed_search_does_not_displace_a_better_law(searched, refitted, kept, explained):
    tools = Scripted(searched, refitted)
    assert revise(tools, None) == explained
    assert tools.model().source == kept
