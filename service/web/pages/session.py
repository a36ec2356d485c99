"""A browser's sign-in: the team's token in a cookie that scripts cannot read."""

from urllib.parse import urlsplit

from flask import Response, request

from ...domain.teams import authenticate
from ...infra.db.tables import TokenRow
from ...infra.errors import Forbidden, Unauthorised
from ..context import services, site_url

_LIFETIME = 90 * 86_400


def signed_in() -> TokenRow | None:
    try:
        return (
            authenticate(services(), token) if (token := request.cookies.get(_cookie())) else None
        )
    except Unauthorised:
        return None


def remember(response: Response, token: str | None) -> Response:
    """Sign the browser in, or with None out."""
    secure = site_url().startswith("https:")
    response.set_cookie(
        _cookie(),
        token or "",
        _LIFETIME if token else 0,
        secure=secure,
        httponly=True,
        samesite="Lax",
    )
    return response


def refuse_foreign_forms() -> None:
    """Browsers say where a form came from; another site's must not act as the signed-in team."""
    if request.method != "POST":
        return
    origin = request.headers.get("Origin")
    ours = origin is None or urlsplit(origin).netloc in (request.host, urlsplit(site_url()).netloc)
    source = request.headers.get("Sec-Fetch-Site", "same-origin" if ours else "cross-site")
    if source not in ("same-origin", "none"):
        raise Forbidden("This form was sent from another site, and was ignored.")


def _cookie() -> str:
    # Cookies ignore ports, and a laptop may run two servers.
    return f"linkboard_{urlsplit(request.host_url).port or ''}"
