"""The headers that people give to the columns of an edge list."""

import re

_ID = r"(_?(node|id|node_?id))?"
NAMES = {
    "src": rf"(src|source|from|sender|head|origin|user){_ID}|node_?(1|a)|id_?1",
    "dst": rf"(dst|dest|destination|target|to|receiver|recipient|tail|item){_ID}|node_?(2|b)|id_?2",
    "time": r"t|ts|time|time_?stamp|date|date_?time|unix_?(ts|time)|created_at|day|year|snapshot",
    "feature": r"w|weight|rating",
    "split": r"split|ext_roll",
    "clock": r"clock",
}
_USERS = rf"(user|customer|reviewer|visitor){_ID}"
_ITEMS = rf"(item|movie|product|book|song|track|artist|business|venue|game){_ID}|asin|isbn"
# Tried only where no header is among the plain names, so `src,dst,source_type` stays clear.
_LOOSER_NAMES = {
    "src": rf"(src|source|from)_[a-z_]{{3,}}|[a-z_]+_(src|source|from)|{_USERS}",
    "dst": rf"(dst|target|to)_[a-z_]{{3,}}|[a-z_]+_(dst|target|to)|{_ITEMS}",
    "time": r"[a-z_]+_(time|timestamp|date|ts|at)|unixreviewtime",
}
_LETTER_PAIRS = (("u", "v"), ("u", "i"), ("i", "j"))


def is_familiar(name: str) -> bool:
    """Whether a row that holds this name is likely to be the header."""
    ends = r"(source|target)_[a-z_]{3,}"
    patterns = (*(NAMES[role] for role in ("src", "dst", "time", "feature")), _ITEMS, ends)
    return name in set("uvij") or any(re.fullmatch(pattern, name) for pattern in patterns)


def candidates(header: list[str]) -> dict[str, list[int]]:
    """For each role, the columns whose names suggest it."""
    found = {role: matching(header, pattern) for role, pattern in NAMES.items()}
    letters = [pair for pair in _LETTER_PAIRS if all(header.count(name) == 1 for name in pair)]
    if letters and not found["src"] and not found["dst"]:
        found["src"], found["dst"] = ([header.index(name)] for name in letters[0])
    for role, pattern in _LOOSER_NAMES.items():
        found[role] = found[role] or matching(header, pattern)
    return found


def matching(header: list[str], pattern: str) -> list[int]:
    return [index for index, name in enumerate(header) if re.fullmatch(pattern, name)]


def are_two_kinds(src: str, dst: str) -> bool:
    """Whether columns of these names hold users and items."""
    return bool(re.fullmatch(_USERS, src) and re.fullmatch(_ITEMS, dst))
