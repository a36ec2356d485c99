"""Prediction files as a researcher has them: which pack each answers, and for which method."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...packs.pack import Pack
from ...packs.progress import Progress
from ...submissions.predictions import first_query_id, read_predictions

Files = dict[str, dict[Pack, list[Path]]]
"""By method and then by pack. Several files for one of each are its runs."""

_SUFFIX = re.compile(r"(\.(csv|tsv|txt|parquet|gz))+$", re.IGNORECASE)
_SEED = re.compile(r"(^|[-_. ])(seed|run)[-_= ]?\d+", re.IGNORECASE)


def sort_files(packs: Sequence[Pack], given: Sequence[str], split: str) -> Files:
    """Each of `given` is a path, or METHOD=PATH. A file's query ids say which pack it answers."""
    files: Files = defaultdict(lambda: defaultdict(list))
    seen = set()
    for text in given:
        named, _, rest = ("", "", text) if Path(text).is_file() else text.rpartition("=")
        if not (path := Path(rest).expanduser()).is_file():
            raise InputError(
                f"There is no file {path}. Give prediction files, as FILE or METHOD=FILE."
            )
        if (named, path.resolve()) in seen:
            raise InputError(f"{path} is given twice, and would count as two runs. Give it once.")
        seen.add((named, path.resolve()))
        pack = _pack_of(path, packs, split)
        files[named.strip() or _method_of(path, pack)][pack].append(path)
    return {method: dict(own) for method, own in files.items()}


def read_runs(pack: Pack, paths: Sequence[Path], split: str, progress: Progress) -> np.ndarray:
    progress(f"Reading {paths[0].name}", 0, 0)
    return np.concatenate([read_predictions(pack.manifest, path, split) for path in paths])


def merges(files: Files) -> list[str]:
    """Notes on the files that were taken for runs of one method."""
    return [
        f"{', '.join(map(str, paths))} count as runs of {method} on {pack.ref}."
        for method, own in files.items()
        for pack, paths in own.items()
        if len(paths) > 1
    ]


def _pack_of(path: Path, packs: Sequence[Pack], split: str) -> Pack:
    if len(packs) == 1:
        return packs[0]  # validation will say what is wrong, if anything is
    query_id = first_query_id(path)
    answered = [pack for pack in packs if pack.manifest.split_of(query_id)]
    if len(answered) != 1:
        raise InputError(
            f"The queries of {path} are those of {len(answered) or 'none'} of the packs "
            f"{', '.join(pack.ref for pack in packs)}. Name each file's pack, once."
        )
    return answered[0]


def _method_of(path: Path, pack: Pack) -> str:
    """`tgn-uci-seed1.csv`, `tgn/uci.csv` and `uci/tgn/seed1.csv` are all tgn."""
    pack_name = rf"(^|[-_. ]){re.escape(pack.name)}([@_-]?v?{pack.version})?(?=$|[-_. ])"
    for name in (_SUFFIX.sub("", path.name), *(folder.name for folder in path.resolve().parents)):
        if method := re.sub(pack_name, "", _SEED.sub("", name), flags=re.IGNORECASE).strip("-_. "):
            return method
    return path.name
