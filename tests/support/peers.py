"""The peers' own loaders and evaluators, which here never download or phone home."""

import os
import sys
from pathlib import Path

import numpy as np

sys.modules["outdated"] = None  # with this package, importing ogb asks PyPI for a newer version
os.environ["TQDM_DISABLE"] = "1"


def ogb_evaluator(name):
    from ogb.linkproppred.evaluate import Evaluator

    return Evaluator(name)


def tgb_evaluator(name):
    from tgb.linkproppred.evaluate import Evaluator

    return Evaluator(name)


def tgb_dataset(folder: Path):
    """py-tgb's view of a folder such as `tgbl_uci`. It leaves its caches there."""
    from tgb.linkproppred.dataset import LinkPropPredDataset
    from tgb.utils.info import PROJ_DIR

    root = os.path.relpath(folder.parent, PROJ_DIR)  # it puts its own folder before any root
    return LinkPropPredDataset(folder.name.replace("_", "-"), root, download=False)


def make_tgb_folder(parent: Path, name: str, events, negatives: int) -> Path:
    """The table `events` as TGB's folder `name`, with negatives drawn as TGB's scripts draw."""
    import torch
    from tgb.linkproppred.negative_generator import NegativeEdgeGenerator
    from tgb.utils.info import DATA_VERSION_DICT
    from torch_geometric.data import TemporalData

    version = f"_v{DATA_VERSION_DICT[name]}" * (DATA_VERSION_DICT[name] > 1)
    (folder := parent / name.replace("-", "_")).mkdir(parents=True)
    events.to_csv(folder / f"{name}_edgelist{version}.csv", index=False)
    if name == "tgbl-flight":
        header = "airport_code,type,continent,iso_region,longitude,latitude\n"
        (folder / f"airport_node_feat{version}.csv").write_text(header)
    dataset = tgb_dataset(folder)
    src, dst, time = (dataset.full_data[key] for key in ("sources", "destinations", "timestamps"))

    def part(mask):
        ends = {"src": src[mask], "dst": dst[mask], "t": time[mask]}
        return TemporalData(**{key: torch.from_numpy(values) for key, values in ends.items()})

    span = int(np.min(dst)), int(np.max(dst))
    generator = NegativeEdgeGenerator(
        name, *span, negatives, "hist_rnd", 42, historical_data=part(dataset.train_mask)
    )
    for split, mask in (("val", dataset.val_mask), ("test", dataset.test_mask)):
        generator.generate_negative_samples(part(mask), split, str(folder))
        (folder / f"{name}_{split}_ns.pkl").rename(folder / f"{name}_{split}_ns{version}.pkl")
    for cache in folder.glob("ml_*.pkl"):
        cache.unlink()
    return folder
