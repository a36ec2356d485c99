"""The metrics that a track can report. Each lies from 0 to 1, and higher is better."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str
    """As in reports, and in a board's `sort`."""
    title: str


AUROC = Metric("auroc", "AU-ROC")
AP = Metric("ap", "AP")
MRR = Metric("mrr", "MRR")
HITS_AT_1 = Metric("hits@1", "Hits@1")
HITS_AT_10 = Metric("hits@10", "Hits@10")
HITS_AT_20 = Metric("hits@20", "Hits@20")
HITS_AT_50 = Metric("hits@50", "Hits@50")
HITS_AT_100 = Metric("hits@100", "Hits@100")
SHARED_HITS = {20: HITS_AT_20, 50: HITS_AT_50, 100: HITS_AT_100}
"""By K: those for which every positive meets the same negatives."""
ACCURACY = Metric("accuracy", "Accuracy")
MACRO_F1 = Metric("macro_f1", "Macro F1")

_TITLES = {value.name: value.title for value in list(globals().values()) if type(value) is Metric}


def metric_title(name: str) -> str:
    """A newer server may report a metric that is unknown here, which then goes by its name."""
    return _TITLES.get(name, name)
