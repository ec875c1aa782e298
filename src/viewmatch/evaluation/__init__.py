"""How good a gallery is: metrics, and the report."""

from viewmatch.evaluation.inspection import evaluate_inspection
from viewmatch.evaluation.result import Evaluation
from viewmatch.evaluation.running import evaluate

__all__ = ["Evaluation", "evaluate", "evaluate_inspection"]
