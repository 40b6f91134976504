import sys

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import pidlab as pl
from pidlab.learning.rules import QRecipe, Recipe
from pidlab.learning.rules.costs import label
from pidlab.learning.rules.fitting import Learner
from pidlab.learning.rules.network import best_actions, outputs_for
from pidlab.learning.rules.reward import cost_for, reward
from pidlab.learning.rules.training import fit

LAGS = pl.TransferFunction([1], [1, 2, 1], delay=1)
FAMILY = pl.Family(LAGS, delay=(0.3, 3), spreads={"gain": 0.2}, structure="pi")
QUICK = {"classes": 40, "held_out": 12, "workers": 1}


@pytest.fixture(scope="module")
def rule():
    return pl.train_rule(FAMILY, steps=500, **QUICK)


def test_an_own_rule_tunes_its_family_in_any_units(rule):
    plant = pl.Uncertain(LAGS.replace(gain=-4, tau=60, delay=50), gain=0.1)
    result = rule.tune(plant)
    assert result.method == "neural"
    assert result.safe
    assert result.cost < 1.05 * pl.tune(plant, structure="pi").cost
    assert pl.tune(plant, rule, structure="pi").pid == result.pid
    assert rule.gap.classes == 12
    assert abs(rule.gap.checked.mean) < 3


def test_a_q_rule_learns_where_the_cost_is_lowest():
    family = pl.Family(
        pl.FOPDT(1, 5, 1), gain=(0.5, 2), delay=(1, 5), objective="ise", structure="pi"
    )
    recipe = QRecipe(hidden=(32, 32), episodes=2000, steps=1000, rounds=10, batch=128, rate=0.01)
    rule = pl.train_rule(family, "q", recipe=recipe, **QUICK)
    assert rule.gap.raw.median < 1.5
    result = rule.tune(pl.FOPDT(1, 5, 3))
    assert result.predicted_cost == pytest.approx(result.cost, rel=0.05)


def test_the_same_seed_gives_the_same_rule(rule):
    again = pl.train_rule(FAMILY, steps=500, **QUICK | {"held_out": 1})
    assert (again.network.weights == rule.network.weights).all()


def test_a_rule_comes_back_from_its_file(rule, tmp_path):
    rule.save(tmp_path / "rule")
    loaded, states = pl.Rule.load(tmp_path / "rule"), FAMILY.sample(5)
    assert (loaded.gains(states) == rule.gains(states)).all()
    assert repr(loaded) == repr(rule)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("weights", lambda a: a[:-1]),
        ("widths", lambda a: a + 1),
        ("readings", lambda a: a + 99),
        ("sizes", lambda a: a[:, :2]),
    ],
)
def test_a_misshapen_rule_never_reaches_compiled_code(rule, tmp_path, name, spoil):
    rule.save(path := tmp_path / "rule")
    with safe_open(path, "numpy") as file:
        header = file.metadata()
    arrays = load_file(path)
    save_file(arrays | {name: spoil(arrays[name]).copy()}, path, header)
    with pytest.raises(pl.InputError, match="damaged"):
        pl.Rule.load(path)


def test_a_plant_that_is_code_must_be_given_again(tmp_path):
    def spring(friction):
        return [1], [1, friction, 1]

    model = pl.LinearModel(spring, friction=2, delay=0.5)
    family = pl.Family(model, friction=(1.5, 3), structure="pi")
    pl.train_rule(family, steps=300, classes=20, held_out=2, workers=1).save(tmp_path / "rule")
    with pytest.raises(pl.InputError, match="Give the family again"):
        pl.Rule.load(tmp_path / "rule")
    with pytest.raises(pl.InputError, match="another family"):
        pl.Rule.load(tmp_path / "rule", FAMILY)
    result = pl.Rule.load(tmp_path / "rule", family).tune(model.replace(friction=2.5))
    assert result.method == "neural"
    assert result.safe


@pytest.mark.parametrize("smooth", [True, False])
def test_the_compiled_network_matches_torch(smooth):
    learner = Learner(Recipe(hidden=(17, 9), smooth=smooth), 5, 3, seed=0)
    inputs = np.random.default_rng(0).normal(size=(20, 5))
    theirs = learner.model(learner.torch.tensor(inputs).float()).detach().numpy()
    assert outputs_for(learner.network, inputs) == pytest.approx(theirs, abs=1e-5)


def test_the_search_is_no_worse_than_a_dense_grid():
    learner = Learner(Recipe(hidden=(8,)), 3, 1, seed=2)
    box, axis = np.array([[[-3.0, -3.0], [3.0, 3.0]]]), np.linspace(-3, 3, 101)
    (best,) = best_actions(learner.network, np.array([[0.5]]), box, 1e-7)
    grid = np.array([[0.5, a, b] for a in axis for b in axis])
    found = outputs_for(learner.network, np.array([[0.5, *best]]))[0, 0]
    assert abs(best).max() <= 3
    assert found <= outputs_for(learner.network, grid).min() + 1e-4


def test_equation_14():
    costs, sizes = np.array([50, 600, 600 * np.e]), np.ones(3)
    assert reward(costs, sizes, False) == pytest.approx([5, 60, 61])
    for relative in (False, True):
        assert cost_for(reward(costs, costs / 2, relative), costs / 2, relative) == pytest.approx(
            costs
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "Unknown method"),
        ({"classes": 10**9}, "classes"),
        ({"episodes": 1000}, 'for the method "q"'),
        ({"method": "q", "recipe": Recipe()}, "QRecipe"),
    ],
)
def test_bad_requests_are_refused_before_any_work(options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.train_rule(FAMILY, **options)


def test_a_missing_torch_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(pl.InputError, match=r"pip install .*train"):
        pl.train_rule(FAMILY)


def tank(x, u, area, valve):
    return [(u - valve * x[0] ** 0.5) / area]


def peaky(run):
    return run.iae + abs(run.u).max()


@pytest.mark.parametrize(
    ("plant", "options"),
    [
        (pl.FOPDT(1, 5, 1), {"objective": peaky, "structure": "pi"}),
        (pl.FOPDT(1, 5, 1), {"structure": "p"}),
        (pl.FOPDT(1, 5, 1), {"objective": pl.Objective(max_noise_gain=8)}),
        ("tank", {"structure": "pi"}),
    ],
)
def test_both_tuners_train_for_other_plants_structures_and_objectives(plant, options):
    if plant == "tank":
        plant = pl.ODE(tank, state=[1], input=1, area=10, valve=0.5, delay=1)
    family = pl.Family(plant, delay=(0.8, 1.5), **options)
    labels = label(family, family.sample(8), workers=1)
    best = pl.tune(plant, **options)
    small = {"hidden": (16, 16), "steps": 600, "rate": 0.01}
    result = fit(family, labels, Recipe(**small)).tune(plant)
    assert result.method == "neural"
    assert result.safe
    assert result.pid.kp == pytest.approx(best.pid.kp, rel=0.1)
    rule = fit(family, labels, QRecipe(**small, episodes=320, rounds=10))
    predicted = rule.predicted_cost(family.states(), best.pid.gains)
    assert predicted == pytest.approx(best.cost, rel=0.2)


def test_a_recipe_that_cannot_serve_any_units_says_so():
    family = pl.Family(pl.FOPDT(1, 10, 1), delay=(1, 5), structure="pi")
    with pytest.raises(pl.InputError, match="logs"):
        pl.train_rule(family, classes=20, recipe=Recipe(logs="none", steps=1), progress=False)
