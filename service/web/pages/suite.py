"""A suite's front page."""

from urllib.parse import urljoin

from apiflask import APIBlueprint
from flask import render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from ..api.routing import SUITE
from ..context import site_url, suite_named

blueprint = APIBlueprint("suite", __name__, enable_openapi=False)
# Raw HTML stays text. Pages load nothing from other hosts, so a picture becomes a link.
_MARKDOWN = MarkdownIt("js-default", {"html": False}).disable("image")


@blueprint.get(SUITE)
def page(name: str) -> str:
    """A suite's dates, announcements, overall board and rules"""
    return render_template("suite.html", suite=suite_named(name), markdown=html_of)


def html_of(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type.startswith("heading"):  # below the page's own two levels
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        token.attrs.pop("style", None)  # a table's alignment, which the pages' policy refuses
        for link in (child for child in token.children or () if child.type == "link_open"):
            if (target := str(link.attrs["href"])).startswith("/"):  # also right in a static copy
                link.attrs["href"] = urljoin(site_url() + request.path, target)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
