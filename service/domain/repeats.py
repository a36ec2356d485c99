"""A file that its team sends again for the same method: what changes, and what the team is told."""

from sqlalchemy.orm import Session

from ..infra.db.tables import SubmissionRow
from ..infra.errors import Conflict
from .versions import touch

NOTES = {
    "repeat": "Your team had sent this file for this method before. This is that entry, and no "
    "quota was used.",
    "description": "Its description was replaced.",
    "paper": "Its link to the paper was replaced.",
    "code": "Its link to the code was replaced.",
    "anonymous_until": "The end of its anonymity was moved.",
    "public": "It stays public, since a public entry cannot become private. To have a private one, "
    "withdraw it and send the file again.",
    "private": "It stays private until you publish it.",
    "anonymous": "It stays anonymous until you end that.",
    "validation": "The validation file was left out, since this entry is rejected or frozen.",
}
_COPIED = ("description", "paper", "code", "anonymous_until")


def apply_repeat(session: Session, earlier: SubmissionRow, again: SubmissionRow) -> list[str]:
    """Copy to `earlier` what was given this time, and return the keys of `NOTES` that hold."""
    if earlier.status == "rejected":  # its page gives the form back, as it was last filled in
        for name in (*_COPIED, "visibility"):
            setattr(earlier, name, getattr(again, name))
        return ["repeat"]
    if again.anonymous_until and not earlier.anonymous:
        raise Conflict(
            f"Your team has sent this file for this method before, under its name, as "
            f"submission {earlier.id}. Make that one anonymous, or withdraw it first."
        )
    notes = ["repeat"]
    for name in _COPIED:
        if (given := getattr(again, name)) and given != getattr(earlier, name):
            setattr(earlier, name, given)
            notes.append(name)
    if notes[1:]:
        touch(session, earlier.pack_digest)
    if again.visibility != earlier.visibility:
        notes.append(earlier.visibility)
    return notes + ["anonymous"] * (earlier.anonymous and not again.anonymous_until)
