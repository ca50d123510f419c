"""From episodes to a belief: calibrate the engine, search for what is missing, and draw."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from unmodeled._discover.codegen.mechanisms import Generated
from unmodeled._discover.empirical.correction import corrected
from unmodeled._discover.empirical.mixture import with_filters
from unmodeled._discover.from_rest.homotopy import Homotopy
from unmodeled._discover.grammar.part import added_forms
from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.manipulation_logs import in_parts
from unmodeled._discover.method import Method
from unmodeled._discover.search.calibration import calibrated, recalibrated, with_plainer_links
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.model_selection import chosen, holding_up
from unmodeled._discover.search.multistart import (
    discover,
    finely_stepped,
    finish,
    follow_the_best_forecasts,
    leader,
    simplify,
)
from unmodeled._discover.search.summary import Selection, summarised
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._errors import InputError, choices
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.excerpt import excerpt
from unmodeled._estimate.episodes.grasps import has_holds
from unmodeled._estimate.filtering.initial_trajectory import first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.disturbance import odd_one_out
from unmodeled._estimate.fitting.free_run import starts_from_rest
from unmodeled._estimate.fitting.optimise import held, with_best_thresholds
from unmodeled._estimate.fitting.scale import at_the_likeliest_scale
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import converge
from unmodeled._estimate.fitting.stepping import (
    affordable,
    best_stepping,
    final_stepping,
    flowing,
    stable_start,
)
from unmodeled._estimate.posterior.belief_from_fit import Learned, Settled, conclude, settle
from unmodeled._estimate.posterior.thresholds import with_median_frictions
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import System

# Each stage ends at this share of the job. It may spend this much work, or on large data this many
# simulations of every log.
_CALIBRATING, _SEARCHING, _CHOOSING, _CORRECTING, _FLEXING, _SETTLING, _DRAWING = (
    (0.1, 10, 150),
    (0.5, 24, 400),
    (0.6, 14, 200),
    (0.68, 14, 150),
    (0.75, 8, 0),
    (0.82, 12, 200),
    (0.9, 5, 200),
)
_FOLLOWING, _SEARCHING_AGAIN, _SIMPLIFYING = (0.52, 10, 150), (0.55, 14, 0), (0.58, 6, 60)
_SEARCHING_FROM_REST = 0.82, 30, 1200
_BREADTH = 3.0
_NEAR_THE_NOISE, _NOTICEABLE = 10.0, 2e-3
"""A misfit's excess, which is about 15 far from the noise, and a share of a channel's range."""
# The rows of a search: the work of a filter on them, with the fewest and the most.
_SEARCHED, _FEWEST_ROWS, _MOST_ROWS = 5e5, 1000, 4000
_CHECKED, _FILTERED = 8, 3
"""Multiples of those rows: to check a model that explains them, and for a filter's last fit."""


def learn(data: Data, method: Method, rng: np.random.Generator, budget: Budget) -> Learned:
    """Leaves the last tenth of the budget's progress to the caller."""
    if has_holds(data):
        return in_parts(data, method, rng, budget, partial(_of_one_part, rng=rng, budget=budget))
    return _of_one_part(data, method, rng, budget)


def _of_one_part(data: Data, method: Method, rng: np.random.Generator, budget: Budget) -> Learned:
    program, stepping = method.start_from, method.wishes.applied_to(method.stepping, data)
    for i, scene in enumerate(data.scenes):
        system = System(scene, program, data.channels + data.unlogged, stepping)
        check_program(system, strict=i == 0)
    fixed, known = _fixed(data, method), _known(data, method)
    priors = {name: known[name].within(*ends) for name, ends in method.priors.items()}
    freed = (*method.free, *(name for name in priors if name not in fixed))
    try:
        with np.errstate(all="ignore"):  # Trials may overflow, and then they lose.
            setup = Setup(data, stepping, budget, fixed, freed, priors)
            return (_from_rest if starts_from_rest(data) else _learned)(setup, method, rng)
    except BlownUpError:
        culprit = f"{program.filename} and its first guesses" if program.mechanisms else "the scene"
        raise InputError(
            f"The simulation blows up on these logs. Check {culprit}, and the logs' units. "
            "A very stiff force may need a smaller timestep, or --substeps."
        ) from None


def _begin(setup: Setup, stage: str, until: float, work: float, simulations: float) -> None:
    one = setup.observer(Program.from_source()).work_of_one()
    setup.budget.begin(stage, until, max(work, simulations * one))


def _learned(whole: Setup, method: Method, rng: np.random.Generator) -> Learned:
    program, wishes, data = method.start_from, method.wishes, whole.data
    setup = replace(whole, data=excerpt(data, _rows(data)))
    _begin(setup, "fitting what is known", *_CALIBRATING)
    if program.mechanisms and not method.stepping:
        setup = replace(setup, stepping=flowing(setup.observer(program), wishes))
    # A search chooses the engine's corrections for itself.
    guess = {
        n: v
        for n, v in method.guess.items()
        if not (method.part in method.structures and n in setup.engine)
    }
    setup, fit = stable_start(setup, program, guess, wishes)
    if len(fit.point) or fit.problem.discrete:
        setup, fit = best_stepping(setup, converge(fit, rng), wishes)
    laws = (t for part, own in method.structures.items() if part != method.part for t in own.laws)
    plain = Candidate(setup, program, Structure(), Generated(), fit, elsewhere=tuple(laws))
    plain = plain.with_fit(fit)
    if earlier := _taken_up(plain, method):
        simple, verdict = plain.fit, _searched(earlier, whole, method, rng)
    else:
        bare, plain = plain, calibrated(plain)
        simple, plain = plain.fit, recalibrated(plain, rng)
        plain = with_plainer_links(plain)
        if not (len(bare.fit.point) or plain.explained):  # Until now there was no fit to judge by.
            plain = plain.with_fit(best_stepping(plain.setup, plain.fit, wishes)[1])
        verdict = Selection(program, plain.fit)
        if method.search and (
            unexplained := _where_it_fails(plain, whole) if plain.explained else plain
        ):
            verdict = _searched(unexplained, whole, method, rng, bare)
    setup = replace(whole, stepping=affordable(verdict.fit.observer.stepping, data, wishes))
    _begin(setup, "refining the fit", *_SETTLING)
    wary = method.wary and plain.setup.data is data
    # A search may have patched a disturbance, so its simplest fits are asked too.
    odd_ones = (odd_one_out(plain.setup, verdict.fit, fit) for fit in (simple, *verdict.simpler))
    odd = next(filter(None, odd_ones), None) if wary else None
    if odd and not odd.lawful:
        # Corrections may have served only that log, so they are chosen anew.
        guess = {name: value for name, value in odd.fit.values.items() if name not in setup.engine}
        again = replace(method, start_from=odd.fit.observer.program, guess=guess)
        learned = _learned(odd.setup, replace(again, search=False, wary=False), rng)
        missed = [*odd.unexplained, *learned.unexplained]
        return replace(learned, unexplained=missed, disturbed=odd.index)
    settled = settle(setup, verdict.program, verdict.fit, rng)
    _begin(setup, "drawing from the posterior", *_DRAWING)
    learned = conclude(settled, rng, verdict.others, verdict.discrepancy)
    learned = replace(learned, rivals=verdict.rivals, structures=_to_go_on_from(verdict, method))
    first, *others = learned.belief.hypotheses
    first = replace(first, stepping=final_stepping(setup, learned.fit))
    learned = replace(learned, belief=replace(learned.belief, hypotheses=(first, *others)))
    return replace(learned, sole_witness=odd.index) if odd else learned


def _from_rest(setup: Setup, method: Method, rng: np.random.Generator) -> Learned:
    _begin(setup, "fitting what is known", *_CALIBRATING)
    homotopy = Homotopy(setup, method, rng)
    homotopy.refit(from_afar=not method.search)
    verdict = Selection(method.start_from, homotopy.best.fit)
    if method.search:
        _begin(setup, "looking for what is missing", *_SEARCHING_FROM_REST)
        if not homotopy.best.explained:
            homotopy.search()
        homotopy.compare_neighbours()
        verdict = summarised(homotopy.best, homotopy.fitted)
    _begin(setup, "drawing from the posterior", *_DRAWING)
    fit = with_median_frictions(homotopy.best.under(verdict.program))
    learned = conclude(Settled(fit, fit), rng, verdict.others)
    structures = _to_go_on_from(verdict, method)
    return replace(learned, rivals=verdict.rivals, structures=structures)


def _to_go_on_from(verdict: Selection, method: Method) -> dict[str, Structure]:
    return {method.part: verdict.structure} if verdict.structure else {}


def _taken_up(plain: Candidate, method: Method) -> Candidate | None:
    """The earlier structure, if it has laws, and these logs allow them all."""
    if not (method.search and (structure := method.structures.get(method.part)) and structure.laws):
        return None
    slots = {slot.effect: slot for slot in Vocabulary(plain.samples, structure.orders).slots}
    if not all(term.effect in slots and slots[term.effect].admits(term) for term in structure.laws):
        return None
    # Onsets are quickly found anew, and a refit may have bent an old one to a knife edge.
    if any(slots[term.effect].only_onsets for term in structure.laws):
        return None
    engine = {name: value for name, value in method.guess.items() if name in plain.setup.engine}
    start = plain if plain.setup.data.episodes[0].jerky else finely_stepped(plain, method.wishes)
    found = start.begun(structure, plain.kept | engine)
    found = found and found.with_fit(with_best_thresholds(found.fit)).improved(3)
    return None if found and found.has_lost_a_state else found


def _searched(
    plain: Candidate,
    whole: Setup,
    method: Method,
    rng: np.random.Generator,
    bare: Candidate | None = None,
) -> Selection:
    setup, wishes = plain.setup, method.wishes
    _begin(setup, "looking for what is missing", *_SEARCHING)
    plain = plain if setup.data.episodes[0].jerky else finely_stepped(plain, wishes)
    added, thorough = added_forms(plain.base), setup.budget.effort >= 1
    descents = discover(plain, wishes, added, rng, bare, _BREADTH if thorough else 1)
    best = leader(descents)
    if best.explained and (elsewhere := _where_it_fails(best, whole)):
        _begin(setup, "looking where that is not enough", *_SEARCHING)
        plain, descents = elsewhere, discover(elsewhere, wishes, added, rng)
    if thorough and not leader(descents).explained:
        _begin(setup, "following the best forecasts", *_FOLLOWING)
        follow_the_best_forecasts(descents)
    if thorough and _is_a_near_miss(leader(descents)):
        _begin(setup, "searching again", *_SEARCHING_AGAIN)
        finish(descents)
        if not (leader(descents).explained or setup.budget.exhausted):
            descents += discover(plain, wishes, added, rng, earlier=descents)
    if leader(descents).explained:
        _begin(setup, "simplifying", *_SIMPLIFYING)
        simplify(descents)
    fitted = [each for descent in descents for each in descent.fitted]
    _begin(setup, "comparing forecasts", *_CHOOSING)
    best, near = chosen(plain, descents, added, whole, rng)
    # Where the inputs are jerky, much of what seemed noise in the logs may be their response.
    open_ = not best.explained or setup.data.episodes[0].jerky
    if open_ and not best.vocabulary.placed:
        _begin(setup, "fitting an empirical correction", *_CORRECTING)
        if (closer := corrected(best, rng)) and holding_up(best, whole)(closer):
            best, near = closer, ()
    best = best.with_fit(at_the_likeliest_scale(best.fit, best.kept))
    verdict = summarised(best, fitted, near)
    only_readings = all(channel.role == "reading" for channel in setup.data.measured)
    if only_readings and not setup.data.scenes[0].mocap_inputs and open_:
        _begin(setup, "fitting an empirical model", *_FLEXING)
        fixed = {**plain.kept, **setup.fixed}
        alone = replace(setup, fixed=fixed, stepping=wishes.applied_to(None, setup.data))
        more = excerpt(whole.data, _FILTERED * _rows(whole.data))
        return with_filters(verdict, best, plain.base, alone, more, rng)
    return verdict


def _is_a_near_miss(best: Candidate) -> bool:
    """Patches have then brought the logs near their noise, so a law may well reach it.

    Which terms a search settles on is partly luck, and a second one often finds others.
    """
    misfit, ranges = best.fit.misfit, best.setup.data.ranges
    if best.explained or not best.structure.laws or misfit.excess.max() > _NEAR_THE_NOISE:
        return False
    return bool((~misfit.explained_channels & (misfit.sizes > _NOTICEABLE * ranges)).any())


def _where_it_fails(best: Candidate, whole: Setup) -> Candidate | None:
    """A model that explains an excerpt, on another in which it misses most, if it misses."""
    if whole.data is best.setup.data or whole.budget.exhausted:
        return None
    program, stepping = best.fit.observer.program, best.setup.stepping
    with suppress(BlownUpError):
        setup = replace(
            whole, data=excerpt(whole.data, _CHECKED * _rows(whole.data)), stepping=stepping
        )
        problem = setup.problem(program, best.fit.values)
        point, paths = problem.axis(best.fit.values), first_paths(problem.observer)
        misfit = held(problem, point, paths, best.fit.filter.noise).misfit
        if not (misfit.failed or misfit.explained):
            data = excerpt(setup.data, _rows(whole.data), problem.observer.split(misfit.z))
            new = replace(best, setup=replace(setup, data=data)).begun(best.structure, best.kept)
            return new if new and not (new := new.improved()).explained else None
    return None


def _rows(data: Data) -> int:
    size = 2 * data.scenes[0].model.nv + len(data.measured)
    return int(np.clip(_SEARCHED / (size**2 + 100), _FEWEST_ROWS, _MOST_ROWS))


def _known(data: Data, method: Method) -> dict[str, Parameter]:
    known = {n: p.prior for scene in data.scenes for n, p in engine_parameters(scene).items()}
    return known | method.start_from.parameters


def _fixed(data: Data, method: Method) -> dict[str, float]:
    known = _known(data, method)
    for flag, names in (("--fix", method.fix), ("--free", method.free), ("--prior", method.priors)):
        for name in names:
            if name not in known:
                hint = choices(name, known, "parameters")
                raise InputError(f"{flag} {name}: there is no such parameter. {hint}")
    for name in method.free:
        if name in method.fix:
            raise InputError(f"{name} is given to both --fix and --free. Remove one of them.")
    for name, ends in method.priors.items():
        low, high = known[name].low, known[name].high
        if len(ends) != 2 or known[name].choices or not low < ends[0] < ends[1] < high:
            raise InputError(f"--prior {name}: give LO:HI, with {low:g} < LO < HI < {high:g}.")
    for name, value in method.fix.items():
        low, high = known[name].low, known[name].high
        if value is not None and not (np.isfinite(value) and low <= value <= high):
            raise InputError(f"--fix {name}={value:g}: give a value between {low:g} and {high:g}.")
        if value is not None and (allowed := known[name].choices) and value not in allowed:
            listed = ", ".join(f"{choice:g}" for choice in allowed)
            raise InputError(f"--fix {name}={value:g}: give one of its choices, {listed}.")
    return {
        name: known[name].value if value is None else value for name, value in method.fix.items()
    }
