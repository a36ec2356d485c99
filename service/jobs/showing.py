"""The jobs that show a pack to the world: drawing its plots, and publishing it."""

from ...packs.progress import Progress
from ..db.tables import PackRow
from ..host import Host
from ..storage import plot_key
from ..versions import touch
from .queue import Claim, finishing


def plots(host: Host, claim: Claim, progress: Progress) -> None:
    captions = _draw_plots(host, claim.subject, progress)
    with finishing(host, claim) as session:
        touch(session, claim.subject, plots=captions)


def publish(host: Host, claim: Claim, progress: Progress) -> None:
    with host.db.read() as session:
        row = session.get_one(PackRow, claim.subject)
    with finishing(host, claim, **publish_version(host, row, claim.payload["namespace"], progress)):
        pass


def publish_version(host: Host, row: PackRow, namespace: str, progress: Progress) -> dict[str, str]:
    """Publish with this process's Hub settings, and record the repository and commits."""
    from ..hub.publisher import Publisher

    row.plots = row.plots or _draw_plots(host, row.digest, progress)
    record = Publisher(host, namespace, progress).publish(row)
    with host.db.write() as session:
        touch(session, row.digest, **record)
    return record


def _draw_plots(host: Host, digest: str, progress: Progress) -> dict[str, str]:
    """From the public view alone, since these are served."""
    from ...evaluation.diagnostics.plots import draw_plots

    with host.workspace() as folder:
        captions = draw_plots(host.pack(digest).public_view(), folder, progress=progress)
        for name in captions:
            host.storage.put(plot_key(digest, name), folder / name)
    return captions
