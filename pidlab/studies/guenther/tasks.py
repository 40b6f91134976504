"""Define the four benchmarks of Günther et al., with the numbers that they print for them."""

import math
from dataclasses import dataclass

from pidlab.controllers import PID
from pidlab.errors import one_of
from pidlab.learning.neural_pid.task import Aprbs, Disturbance, Task
from pidlab.plants import FOPDT
from pidlab.plants.benchmarks import Convection, Pendulum, TwoTanks

DT = 0.01
"""The paper's sample time, in seconds."""

Row = tuple[float, float, float, float]
"""A number for each cell: clean, noise, disturbance and both."""


@dataclass(frozen=True)
class Benchmark:
    """A task with the paper's PIDs, one for each loop, and its rows of Table 1.

    `means` and `variances` hold the neural PID, the printed PID and the model-based controller.
    """

    title: str
    task: Task
    printed: tuple[PID, ...]
    model_based: str
    outputs: tuple[str, ...]
    control: str
    means: tuple[Row, Row, Row]
    variances: tuple[Row, Row, Row]


def _printed(kp: float, ki: float, kd: float) -> PID:
    return PID(kp, ki, kd, c=1.0)


# Noise at 20 dB is a tenth of the set-point's root mean square. Where the set-point is zero, the
# level is assumed, and fitted to the rise of the paper's baseline rows under noise.
BENCHMARKS = {
    "two_tank": Benchmark(
        "Two tanks",
        Task(
            TwoTanks(),
            DT,
            duration=192.5,
            limits=(-500, 500),
            setpoints=(Aprbs(0, 3, longest_hold=10),),
            noise=(0.3 / math.sqrt(3),),
            disturbance=Disturbance(start=20, length=20, gate=0),
            practice=50,
        ),
        printed=(_printed(3.65, 0.4, -2),),
        model_based="backstepping",
        outputs=("Lower level (cm)",),
        control="Pump (V)",
        means=((0.74, 0.86, 0.84, 1.0), (0.95, 0.99, 1.0, 1.1), (1.1, 1.1, 1.2, 1.1)),
        variances=(
            (3.6e-3, 4e-3, 5.6e-3, 4.6e-2),
            (2.5e-3, 2.3e-3, 5.2e-3, 6.3e-3),
            (1.6e-3, 1.8e-3, 3.6e-3, 2.4e-3),
        ),
    ),
    "pendulum": Benchmark(
        "Pendulum",
        Task(
            Pendulum(),
            DT,
            duration=35,
            limits=(-50, 50),
            setpoints=(0.0, 0.0),
            noise=(0.013, 0.013),
            disturbance=Disturbance(start=10, length=DT, load=8.5, input=1),
            practice=14,
            spread=0.3,
            symmetric=True,
            fallen=math.pi / 2,
        ),
        # The paper's angle PID acts on the angle itself. On the error, its signs flip.
        printed=(_printed(-2.4, -1, -0.75), _printed(-25, -15, -3)),
        model_based="LQR",
        outputs=("Position (m)", "Angle (rad)"),
        control="Force (N)",
        means=((0.034, 0.02, 0.09, 0.27), (0.035, 0.04, 140, 140), (0.05, 0.05, 140, 140)),
        variances=((4e-4, 3e-4, 4.9e-2, 7e-4), (0, 1.1e-7, 0, 2.3e-3), (0, 3.3e-9, 0, 2.2e-3)),
    ),
    "delay": Benchmark(
        "Delay",
        Task(
            FOPDT(gain=0.4, tau=0.9, delay=1.8),
            DT,
            duration=192.5,
            limits=(-10, 10),
            setpoints=(Aprbs(0, 1, longest_hold=25),),
            noise=(0.1 / math.sqrt(3),),
            disturbance=Disturbance(start=50, length=25, load=-5),
            practice=80,
        ),
        printed=(_printed(1.5, 0.7, -0.1),),
        model_based="Smith predictor",
        outputs=("Output",),
        control="Control",
        means=((0.13, 0.15, 0.26, 0.28), (0.22, 0.23, 0.36, 0.38), (0.18, 0.19, 0.19, 0.2)),
        variances=((6e-4, 5e-4, 7e-4, 3e-4), (7e-4, 6e-4, 4e-4, 3e-4), (6e-4, 5e-4, 5e-4, 3e-4)),
    ),
    "convection": Benchmark(
        "Convection loop",
        Task(
            Convection(),
            DT,
            duration=35,
            limits=(-100, 100),
            setpoints=(0.0,),
            noise=(0.84,),
            disturbance=Disturbance(start=5, length=0.5, load=-100, gate=0, either_way=False),
            practice=14,
            spread=0.3,
        ),
        printed=(_printed(25.3, 0, 8.9),),
        model_based="backstepping",
        outputs=("Flow $x_1$",),
        control="Heater (W)",
        means=((0.23, 0.9, 1.9, 1.7), (0.24, 1.6, 13, 4.2), (0.26, 0.89, 9.8, 9.8)),
        variances=((1.2e-5, 3e-4, 0.16, 0.22), (0, 2.0, 0, 1.4), (0, 1e-4, 0, 1.4e-5)),
    ),
}


def benchmark(name: str) -> Benchmark:
    """The benchmark called "two_tank", "pendulum", "delay" or "convection"."""
    return BENCHMARKS[one_of("plant", name, BENCHMARKS)]
