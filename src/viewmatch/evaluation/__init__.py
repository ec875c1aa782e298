"""How good a gallery is: metrics, and the report."""

from viewmatch.evaluation.metrics import Evaluation
from viewmatch.evaluation.running import evaluate

__all__ = ["Evaluation", "evaluate"]
