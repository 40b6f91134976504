"""The public names: one line for each. Type checkers and the lazy loader both read this."""

from .analysis import Analysis as Analysis
from .analysis import StepMetrics as StepMetrics
from .analysis import analyze as analyze
from .analysis import step_metrics as step_metrics
from .api import tune as tune
from .commissioning import Recommendation as Recommendation
from .commissioning import recommend as recommend
from .controllers import PID as PID
from .controllers import Faceplate as Faceplate
from .controllers import RealtimePID as RealtimePID
from .controllers import preset as preset
from .controllers.loops import LeadLag as LeadLag
from .controllers.neural import NeuralPID as NeuralPID
from .errors import InfeasibleError as InfeasibleError
from .errors import InputError as InputError
from .fleet import tune_fleet as tune_fleet
from .identification import Fit as Fit
from .identification import PoorTestError as PoorTestError
from .identification import identify as identify
from .learning.neural_pid import train_neural_pid as train_neural_pid
from .learning.rules import Family as Family
from .learning.rules import Rule as Rule
from .learning.rules import shipped_rule as shipped_rule
from .learning.rules import train_rule as train_rule
from .learning.rules import tune_many as tune_many
from .plants import FOPDT as FOPDT
from .plants import Cascade as Cascade
from .plants import Feedforward as Feedforward
from .plants import Normal as Normal
from .plants import PlantSet as PlantSet
from .plants import TransferFunction as TransferFunction
from .plants import TransferMatrix as TransferMatrix
from .plants import Uncertain as Uncertain
from .plants.named import LinearModel as LinearModel
from .plants.ode import ODE as ODE
from .plants.sopdt import SOPDT as SOPDT
from .simulation import Response as Response
from .simulation import Responses as Responses
from .simulation import simulate as simulate
from .tuning import Objective as Objective
from .tuning import Tuning as Tuning
from .views import explore as explore
from .views.report import write_report as write_report

__version__: str
