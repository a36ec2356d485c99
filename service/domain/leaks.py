"""Warning a host that two versions of one dataset give away each other's hidden answers."""

from ...errors import LinkboardError
from ..infra.db.tables import PackRow
from ..infra.services import Services
from .versions import all_versions


def leak_warnings(services: Services, new: PackRow) -> list[str]:
    """Against each import here that has its name, or came from a file of the same name."""
    origin = services.manifest(new.digest).provenance
    warnings = []
    for old in all_versions(services, upcoming=True) if origin.kind == "import" else ():
        try:
            theirs = services.manifest(old.digest).provenance
            related = old.name == new.name or theirs.source == origin.source
            if related and theirs.kind == "import" and old.digest != new.digest:
                warnings += _warnings(services, old, new)
        except (LinkboardError, OSError) as error:
            warnings.append(f"{old.ref} could not be checked for shared answers: {error}")
    return warnings


def _warnings(services: Services, old: PackRow, new: PackRow) -> list[str]:
    from ...generators.imports.overlap import given_away

    def is_sealed(row: PackRow) -> bool:
        return services.manifest(row.digest).answers == "hidden" and not row.released_at

    found = []
    for hidden, other in ((old, new), (new, old)):
        if is_sealed(hidden) and not hidden.frozen_at:  # once frozen, they can lift no entry
            packs = services.pack(hidden.digest), services.pack(other.digest)
            count, total = given_away(*packs, with_test=not is_sealed(other))
            if count:
                found.append(
                    f"{count:,} of the {total:,} hidden answers of {hidden.ref} are public in "
                    f"{other.ref}"
                )
    if not found:
        return []
    before, after = services.manifest(old.digest), services.manifest(new.digest)
    if after.task_record.streams or before.task_record.streams:
        fix = "freeze a round before adding the next, and cut the next off after the last one's end"
    elif is_sealed(old) and before.task == after.task:
        fix = f"import it again, hidden, with --revises {old.ref}, which keeps the split"
    else:
        fix = "hide only data that no other pack publishes"
    return [
        f"{', and '.join(found)}. Whoever matches the two graphs can read them. Take {new.ref} "
        f"down with `linkboard admin remove`, and {fix}."
    ]
