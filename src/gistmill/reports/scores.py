"""Format ROUGE scores as plain text."""

from gistmill.metrics.protocols import RougeProtocol
from gistmill.metrics.rouge import ROUGE_METRICS, Rouge


def format_scores(scores: Rouge, protocol: RougeProtocol) -> str:
    """Return a table of the mean `scores` under `protocol`, followed by their signature."""
    lines = [f"{'':7}  {'Recall':>6}  {'Precision':>9}  {'F1':>6}"]
    for metric, name in ROUGE_METRICS.items():
        recall, precision, f1 = getattr(scores, metric)
        lines.append(f"{name}  {recall:6.2f}  {precision:9.2f}  {f1:6.2f}")
    if protocol.measure == "recall":
        lines.append("This protocol reports recall.")
    return "\n".join([*lines, scores.signature])
