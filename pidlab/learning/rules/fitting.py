"""Fit a tuning rule's network by gradient descent. This is the only module that uses torch."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pidlab.errors import one_of, positive, require, whole
from pidlab.learning.rules.network import Network
from pidlab.plants import Array

LOSSES = ("l1", "l2", "huber")

_HUBER_TIP = 0.01
"""Smaller errors are squared, so that descent settles. Larger ones, like outliers, are not."""

# An annealed learning rate first climbs from this share of its peak, over about a thirtieth of the
# steps, while Adam's estimates of the gradient's size are still poor.
_FIRST_RATE, _WARM_UP_SLOPE = 0.01, 30


@dataclass(frozen=True)
class Recipe:
    """How a network is shaped and trained. The defaults are ours for "optimize then train".

    Args:
        hidden: The width of each hidden layer.
        smooth: SiLU between the layers, or else ReLU.
        logs: Which inputs are logarithms: "none", the "paper"'s two, or "all".
        scaled: Whether the network deals in gains relative to their typical size.
        loss: "l1", "l2", or "huber", which is L1 with a rounded tip.
        steps: Steps of Adam, each on `batch` examples or on all of them if there are fewer.
        rate: The learning rate. With `anneal` it falls to zero as training ends.
        penalty: The L2 penalty on the weights.
    """

    hidden: tuple[int, ...] = (64, 64, 64)
    smooth: bool = True
    logs: str = "all"
    scaled: bool = True
    loss: str = "huber"
    steps: int = 30_000
    batch: int = 256
    rate: float = 0.006
    anneal: bool = True
    penalty: float = 0.0

    def __post_init__(self) -> None:
        one_of("logs", self.logs, ("none", "paper", "all"))
        one_of("loss", self.loss, LOSSES)
        whole("The number of hidden layers", len(self.hidden), 1, 8)
        for width in self.hidden:
            whole("A layer's width", width, 1, 1024)
        whole("steps", self.steps, 1, 10_000_000)
        whole("batch", self.batch, 1, 1_000_000)
        positive("rate", self.rate)


class Learner:
    """A torch network and its optimiser, part of the way through a recipe."""

    def __init__(self, recipe: Recipe, inputs: int, outputs: int, seed: int) -> None:
        self.torch = torch = require("torch", "train")
        self.recipe, self.widths = recipe, np.array([inputs, *recipe.hidden, outputs])
        self.rng, self.done = np.random.default_rng(seed), 0
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.layers = [torch.nn.Linear(*pair) for pair in pairwise(self.widths.tolist())]
        activation = torch.nn.SiLU() if recipe.smooth else torch.nn.ReLU()
        hidden = [module for layer in self.layers[:-1] for module in (layer, activation)]
        self.model = torch.nn.Sequential(*hidden, self.layers[-1])
        self.optimiser = torch.optim.Adam(
            self.model.parameters(), recipe.rate, weight_decay=recipe.penalty, fused=True
        )

    def learn(
        self, inputs: Array, targets: Array, steps: int, weights: Any = 1.0, caution: Any = 0.0
    ) -> None:
        """Take `steps` more steps towards `targets`, whose errors count by their `weights`.

        `caution` is how much more, for each output, an error counts if the output is too low.
        """
        torch, recipe = self.torch, self.recipe
        weights = np.broadcast_to(weights, targets.shape)
        table = np.concatenate([inputs, targets, weights], axis=1, dtype=np.float32)
        column_counts = [inputs.shape[1], targets.shape[1], targets.shape[1]]
        extra_if_low = torch.tensor(caution, dtype=torch.float32)
        with self._one_thread():
            for _ in range(steps):
                rows: Any = slice(None)
                if recipe.batch < len(table):
                    rows = self.rng.integers(len(table), size=recipe.batch)
                given, wanted, weight = torch.from_numpy(table[rows]).split(column_counts, dim=1)
                if recipe.anneal:
                    self.optimiser.param_groups[0]["lr"] = self._annealed_rate()
                outputs = self.model(given)
                if extra_if_low.any():
                    weight = weight * (1 + extra_if_low * (outputs < wanted))
                self.optimiser.zero_grad()
                (weight * self._losses(outputs, wanted)).mean().backward()
                self.optimiser.step()
                self.done += 1

    def _annealed_rate(self) -> float:
        """A short linear warm-up, then half a cosine down to zero."""
        progress = self.done / self.recipe.steps
        warm_up = _WARM_UP_SLOPE * progress + _FIRST_RATE
        decay = (1 + math.cos(math.pi * progress)) / 2
        return self.recipe.rate * min(warm_up, decay)

    def _losses(self, outputs: Any, targets: Any) -> Any:
        functional = self.torch.nn.functional
        if self.recipe.loss == "l2":
            return functional.mse_loss(outputs, targets, reduction="none")
        tip = _HUBER_TIP if self.recipe.loss == "huber" else 0.0
        return functional.smooth_l1_loss(outputs, targets, reduction="none", beta=tip)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """These networks are too small to gain from more, and one gives the same sums anywhere."""
        threads = self.torch.get_num_threads()
        self.torch.set_num_threads(1)
        try:
            yield
        finally:
            self.torch.set_num_threads(threads)

    @property
    def network(self) -> Network:
        """The weights as they now stand."""
        tensors = [tensor for layer in self.layers for tensor in (layer.bias, layer.weight.T)]
        parts = [tensor.detach().numpy().ravel() for tensor in tensors]
        return Network(np.concatenate(parts), self.widths, self.recipe.smooth)
