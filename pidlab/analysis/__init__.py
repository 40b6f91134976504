"""What a given controller does to a given plant: stability, margins and step metrics."""

from pidlab.analysis.analyze import Analysis, analyze
from pidlab.analysis.step import StepMetrics, step_metrics

__all__ = ["Analysis", "StepMetrics", "analyze", "step_metrics"]
