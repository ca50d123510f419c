"""The report, and its wording."""

import re

import numpy as np

import unmodeled
from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._estimate.posterior.diagnose import Unexplained
from unmodeled._report.findings import Findings
from unmodeled._report.formatting import headline, parameter_row


def test_the_page_is_offline_bounded_and_escapes_the_users_text(tmp_path):
    names = [f"<script>$\\{i}$" for i in range(9)]
    table = np.column_stack([np.arange(30), np.random.default_rng(0).normal(size=(30, 9))])
    logs = [tmp_path / f"{i}&<i>.csv" for i in range(3)]
    for log in logs:
        np.savetxt(log, table, delimiter=",", header=",".join(["time", *names]), comments="")
    unmodeled.learn(logs, search=False, out=tmp_path / "model")
    page = (tmp_path / "model/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;$\\8$" in page
    assert "0&amp;&lt;i&gt;.csv" in page
    assert page.count("measured and forecast") == 12
    assert all(uri.startswith("data:") for uri in re.findall(r'(?:src|href)="([^"]*)', page))


def test_a_prior_is_not_shown_as_a_finding():
    row = parameter_row("body.a.mass", Estimate(1.0, 0.4, 2.3, "kg", False, 1.0, "loosely known"))
    assert (row.value, row.note) == ("?", "not identified: loosely known")


def test_a_narrow_interval_gets_the_digits_that_it_needs():
    row = parameter_row("g", Estimate(9.81234, 9.8121, 9.8126, "m/s^2", True))
    assert (row.value, row.interval) == ("9.81234", "9.8121 to 9.8126")


def test_a_model_that_misses_most_logs_is_not_said_to_fit():
    def told(*missed):
        far = tuple(Unexplained(log, "x", 0, 1, 30) for log in missed)
        return headline(Findings(("a", "b", "c"), True, {}, {}, {}, far, False, ()), 0)

    assert "does not explain" in told("a", "b") and "to fit 3 logs" in told("a")
