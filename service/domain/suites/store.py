"""Adding, changing and finding suites."""

import time

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ....errors import InputError
from ....submissions.suites import SuiteSummary
from ...infra.db.tables import PackRow, SubmissionRow, SuiteRow
from ...infra.errors import Conflict, NotFound
from ...infra.services import Services
from ..versions import all_versions, find_ref
from .overall import summarise_suite
from .plan import SuitePlan
from .rules import all_plans, apply_rules

_WORDS = {"title", "description", "rules", "announcements"}


def save_suite(services: Services, plan: SuitePlan) -> list[str]:
    """Add it, or replace the one of its name. Gives what its host should know."""
    with services.db.write() as session:
        plans = {other.name: other for other in all_plans(session)}
        old = plans.pop(plan.name, None)
        refs = {*plan.packs, *(old.packs if old else ())}
        named = select(PackRow).where(PackRow.name.in_({ref.partition("@")[0] for ref in refs}))
        rows = session.scalars(named.order_by(PackRow.digest).with_for_update()).all()
        packs = {row.ref: row for row in rows if row.ref in refs}
        _require_unchanged_once_frozen(old, plan, packs)
        notes = [note for ref in plan.packs if (note := _check(plan, ref, packs.get(ref), plans))]
        session.merge(SuiteRow(name=plan.name, plan=plan.model_dump(mode="json")))
        for pack in packs.values():
            apply_rules(session, pack, [plan, *plans.values()])
            if pack.final_entries and (count := _anonymous_entries(session, pack)):
                notes.append(
                    f"{pack.ref} ranks teams by name, so its anonymous entries ({count}) are off "
                    "the board until their teams name them. Announce that."
                )
            if pack.ref not in plan.packs and pack.state == "upcoming":
                notes.append(
                    f"{pack.ref} has left the suite, but will still appear at the time it had. "
                    "`linkboard admin remove` takes it down."
                )
    return notes


def list_suites(services: Services) -> list[SuiteSummary]:
    with services.db.read() as session:
        plans = all_plans(session)
    return [summarise_suite(plan, packs_of(services, plan)) for plan in plans]


def find_suite(services: Services, name: str) -> SuitePlan:
    with services.db.read() as session:
        if row := session.get(SuiteRow, name.replace("\0", "?").strip().lower()):
            return SuitePlan.model_validate(row.plan)
        others = ", ".join(plan.name for plan in all_plans(session)) or "none"
    raise NotFound(
        f"This server has no suite '{name[:80]}'. It has {others}. A pack is written NAME@VERSION."
    )


def packs_of(services: Services, plan: SuitePlan, upcoming: bool = False) -> list[PackRow]:
    """Those of its packs that are on the server, in its order."""
    rows = {row.ref: row for row in all_versions(services, upcoming=upcoming)}
    return [rows[ref] for ref in plan.packs if ref in rows]


def packs_named(services: Services, text: str) -> list[PackRow]:
    """For the host: one pack as NAME@VERSION, or all of a suite's by its name."""
    if "@" in text:
        return [find_ref(services, text)]
    if packs := packs_of(services, find_suite(services, text), upcoming=True):
        return packs
    raise Conflict(f"No pack of {text} is on the server. Add them with `linkboard admin add`.")


def _anonymous_entries(session: Session, pack: PackRow) -> int:
    query = select(func.count()).select_from(SubmissionRow)
    query = query.filter_by(pack_digest=pack.digest, status="scored", visibility="public")
    return session.scalar(query.where(SubmissionRow.anonymous_until > time.time())) or 0


def _require_unchanged_once_frozen(
    old: SuitePlan | None, plan: SuitePlan, packs: dict[str, PackRow]
) -> None:
    """The host can see the private ranking by then, and must not be able to steer it."""
    own = [packs[ref] for ref in old.packs if ref in packs and old.governs(ref)] if old else []
    frozen = [pack.ref for pack in own if pack.frozen_at and not pack.superseded_by]
    if old and frozen and old.model_dump(exclude=_WORDS) != plan.model_dump(exclude=_WORDS):
        raise Conflict(
            f"{frozen[0]} is frozen, so only the title, description, rules and announcements of "
            f"{plan.name} can still change."
        )


def _check(
    plan: SuitePlan, ref: str, pack: PackRow | None, others: dict[str, SuitePlan]
) -> str | None:
    """Raises if the suite cannot have this pack, and otherwise gives any note on it."""
    rival = next((other for other in others.values() if other.governs(ref)), None)
    if rival and plan.governs(ref):
        raise Conflict(
            f"The suite {rival.name} already sets the dates, quota or final entries of {ref}, and "
            "only one suite can. Leave those out here, or use another version."
        )
    upcoming = plan.opens is not None and plan.opens.timestamp() > time.time()
    if pack is None and not upcoming:
        raise InputError(
            f"This server has no pack {ref}. Add it first; or set `opens` in the future, and add "
            "it before then."
        )
    if pack is None:
        return f"{ref} is not on the server yet. `linkboard admin add` will keep it unseen."
    if pack.removed_reason:
        return f"{ref} was removed, and is left out of the suite."
    if pack.superseded_by:
        return f"{ref} takes no uploads, since {pack.superseded_by} has superseded it."
    if upcoming and pack.visible:
        where = f", and stays on the Hub as {pack.hub_repo}" if pack.hub_repo else ""
        return f"{ref} was public until now{where}. Next time, add the suite before its packs."
    return None
