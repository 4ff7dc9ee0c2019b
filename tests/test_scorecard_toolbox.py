"""The scorecard's toolbox: its grammar under DEAP's own operators, and its runs."""

import pickle
import random
from copy import copy

import numpy as np
import pytest
from deap import algorithms, gp, tools
from test_scorecard_estimators import QUICK, loans
from test_toolbox import wrap

import gpdt
from gpdt.gp.scorecard.toolbox import CardToolbox
from gpdt.operators import Feature
from gpdt.scorecards.search import moves
from gpdt.scorecards.search.drafts import Draft

X, SCORES, _ = loans(400)
Y = SCORES + np.random.default_rng(0).normal(0, 0.3, 400)
SMALL = {"population_size": 4, "generations": 2, "random_state": 1}


@pytest.fixture(scope="module")
def new_toolbox():
    made = gpdt.make_toolbox(X, Y, kind="scorecard", max_terms=5, teacher=None)

    def make():
        toolbox = CardToolbox(made.prepared)
        toolbox.make_model = made.make_model
        return toolbox

    return make


def course(toolbox, **options):
    result = gpdt.evolve(toolbox, **SMALL | options)
    return result.tree, list(result.logbook), [str(each) for each in result.population]


def test_a_pass_through_threads_and_a_pickle_change_nothing(new_toolbox):
    plain, toolbox = course(new_toolbox()), new_toolbox()
    calls = [wrap(toolbox, alias) for alias in ("individual", "mutate", "mate", "evaluate", "post_evolution")]
    assert course(toolbox) == plain and all(calls)
    assert course(new_toolbox(), n_jobs=2) == plain
    assert course(pickle.loads(pickle.dumps(new_toolbox()))) == plain


def test_the_grammar_holds_every_card_without_loss(new_toolbox):
    toolbox = new_toolbox()
    random.seed(0)
    for generate in [gp.genFull, gp.genGrow] * 30:
        individual = gp.PrimitiveTree(generate(toolbox.pset, 1, 5))
        terms = toolbox.pset.to_phenotype(individual)
        written = pickle.loads(pickle.dumps(toolbox.to_individual(terms)))
        assert toolbox.pset.to_phenotype(written) == terms
        assert toolbox.pset.to_phenotype(gp.PrimitiveTree.from_string(str(written), toolbox.pset)) == terms
        assert set(gp.compile(individual, toolbox.pset)) == set(terms.products)
        assert np.isfinite(toolbox.evaluate(individual)).all()


def test_any_individual_is_printed_as_it_was_scored():
    """Also with conditions that every row meets, and with columns that hold one value."""
    table = X.assign(one=1.0, gaps=np.where(X["noise"] > 0, 7.0, np.nan))
    toolbox = gpdt.make_toolbox(table, Y + (X["noise"] > 0), kind="scorecard", max_terms=5, teacher=None)
    rows = toolbox.data.X[toolbox.prepared.source.problem.rows.origins]
    random.seed(0)
    for _ in range(60):
        individual = gpdt.operators.Individual(gp.genFull(toolbox.pset, 2, 4))
        (mutant,) = toolbox.mutate(toolbox.clone(individual)) if random.random() < 0.1 else (individual,)
        draft = moves.admit(toolbox.pset.to_phenotype(mutant).products, toolbox.problem)
        scores = (
            toolbox.prepared.source.problem.targets.units.unit
            * (draft.fitted.weights @ draft.design.columns)[0]
        )
        card = toolbox.express(mutant)
        assert np.std(card.predict(rows) - scores) < 0.06 and card.used_features.min(initial=0) >= 0
        assert all(side.question.terms for term in card.terms for side in term.conditions)


BLIND = {
    "stock": lambda t: None,
    "cxOnePoint": lambda t: t.register("mate", gp.cxOnePoint),
    "mutNodeReplacement": lambda t: t.register("mutate", gp.mutNodeReplacement, pset=t.pset),
    "mutUniform": lambda t: t.register("mutate", gp.mutUniform, expr=t.expr, pset=t.pset),
    "mutInsert": lambda t: t.register("mutate", gp.mutInsert, pset=t.pset),
    "mutEphemeral": lambda t: t.register("mutate", gp.mutEphemeral, mode="all"),
    "mutShrink": lambda t: t.register("mutate", gp.mutShrink),
}


@pytest.mark.parametrize("name", BLIND)
def test_deaps_operators_end_at_a_sound_card_also_through_a_checkpoint(new_toolbox, name, tmp_path):
    toolbox, control = (
        new_toolbox(),
        gpdt.RunControl(checkpoint=tmp_path / "run", islands=1 + (name == "stock")),
    )
    toolbox.crossover_probability = {"stock": 0.5, "cxOnePoint": 1}.get(name, 0)
    BLIND[name](toolbox)
    course(toolbox, generations=1, control=control)
    resumed = course(toolbox, control=control)
    assert resumed == course(toolbox, control=gpdt.RunControl(islands=control.islands))
    assert not Draft.of(resumed[0].products, toolbox.problem).n_violations


def test_deaps_own_algorithm_learns_from_random_trees(new_toolbox):
    toolbox, best = new_toolbox(), tools.HallOfFame(1)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=toolbox.pset)
    random.seed(0)
    population = [gpdt.operators.Individual(gp.genHalfAndHalf(toolbox.pset, 2, 3)) for _ in range(30)]
    first = max(toolbox.evaluate(each) for each in population)
    algorithms.eaSimple(population, toolbox, 0.5, 0.4, 8, halloffame=best, verbose=False)
    assert best[0].fitness.values > first
    model = toolbox.to_model(best[0])
    assert model.score(X, Y) > 0.3
    assert np.array_equal(model.predict(X), toolbox.express(best[0]).predict(toolbox.encode(X)))


def test_a_users_fitness_and_hook_decide_the_card():
    def prefer_two_terms(toolbox):
        stock = copy(toolbox.evaluate)
        toolbox.register("evaluate", lambda each: (stock(each)[0] - abs(str(each).count("term(") - 2),))
        toolbox.register("mutate", gp.mutShrink)
        toolbox.crossover_probability = 0

    def keep_one_term(toolbox):
        toolbox.register("post_evolution", lambda terms, data: type(terms)(terms.products[:1]))

    options = QUICK | {"max_terms": 4, "generations": 15, "population_size": 4}
    assert gpdt.ScorecardRegressor(configure=prefer_two_terms, **options).fit(X, Y).get_n_terms() == 2
    assert gpdt.ScorecardRegressor(configure=keep_one_term, **QUICK).fit(X, Y).get_n_terms() == 1


def test_the_stock_hook_chooses_terms_on_the_rows_that_it_is_given(new_toolbox):
    toolbox, age = new_toolbox(), 0
    terms, data = gpdt.evolve(toolbox, **SMALL).tree, toolbox.data

    def reads_age(rows):
        return any(
            factor.variable == age for each in toolbox.post_evolution(terms, rows).products for factor in each
        )

    assert reads_age(data) and not reads_age(data.take(np.flatnonzero(np.abs(data.X[:, age] - 40) < 8)))


def test_a_users_primitive_becomes_a_column():
    rows = np.random.default_rng(0).normal(size=(500, 2))
    model = gpdt.ScorecardClassifier(
        max_terms=1, configure=lambda t: t.pset.addPrimitive(np.hypot, [Feature, Feature], Feature), **QUICK
    )
    assert model.fit(rows, y := np.hypot(*rows.T) > 1).score(rows, y) > 0.97


def test_a_warm_start_goes_on_and_ctrl_c_keeps_the_best():
    options = QUICK | {"max_terms": 5, "generations": 2}
    warm = gpdt.ScorecardRegressor(warm_start=True, **options | {"generations": 1}).fit(X, Y)
    assert (
        warm.set_params(generations=2).fit(X, Y).scorecard_
        == gpdt.ScorecardRegressor(**options).fit(X, Y).scorecard_
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    def configure(toolbox):
        toolbox.register("select", interrupt)

    with pytest.warns(UserWarning, match="Interrupted"):
        stopped = gpdt.ScorecardRegressor(configure=configure, **options).fit(X, Y)
    assert stopped.stopped_by_ == "interrupt" and stopped.score(X, Y) > 0.7
