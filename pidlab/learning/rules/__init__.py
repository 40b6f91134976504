"""Tuning rules that are neural networks: McClement et al., sections 3.1 and 3.2."""

from pidlab.learning.rules.batch import BatchTuning, tune_many
from pidlab.learning.rules.family import Family
from pidlab.learning.rules.fitting import Recipe
from pidlab.learning.rules.gap import Gap
from pidlab.learning.rules.q_learning import QRecipe
from pidlab.learning.rules.rule import Rule
from pidlab.learning.rules.shipped import retrain, shipped_family, shipped_path, shipped_rule
from pidlab.learning.rules.training import train_rule

__all__ = [
    "BatchTuning",
    "Family",
    "Gap",
    "QRecipe",
    "Recipe",
    "Rule",
    "retrain",
    "shipped_family",
    "shipped_path",
    "shipped_rule",
    "train_rule",
    "tune_many",
]
