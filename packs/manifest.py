"""`manifest.json`: what a pack is, and the hash of every file in it."""

import json
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from ..errors import DamagedPackError, InputError, PackError, explain
from .refs import MAX_NAME_LENGTH, MAX_VERSION, NAME_PATTERN

FORMAT = 1
MANIFEST_FILE = "manifest.json"
MANIFEST_PATH = f"public/{MANIFEST_FILE}"
MAX_QUERY_ID = 10**11

Task = Literal["link", "node", "temporal"]
Split = Literal["val", "test"]
Openness = Literal["open", "hidden"]
TimeProtocol = Literal["forecast", "paper"]
Track = Literal["random", "degree", "historical", "inductive", "ranking", "nodes"]
SPLITS: tuple[Split, ...] = get_args(Split)

# No segment starts with a dot, so a manifest cannot point outside its folder.
FilePath = Annotated[str, StringConstraints(pattern=r"^(public|sealed)(/[a-z0-9_][a-z0-9_.-]*)+$")]


class FileEntry(BaseModel):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0)


class Provenance(BaseModel):
    kind: Literal["hypnf", "import"]
    source: str = Field(description="The file or model that the pack was made from")
    licence: str = "unknown"
    credit: str = ""
    settings: dict[str, Any] = Field({}, description="The spec or options that made the pack")


class SplitInfo(BaseModel):
    first_query_id: int
    queries: int
    blocks: int
    fill: dict[Track, float] = Field(
        {}, description="Share of each track's negatives drawn at random because its pool was short"
    )


class HeadlineRule(BaseModel):
    metric: Literal["auroc", "accuracy"]
    tracks: list[Track] = Field(description="The headline is the mean of the metric over these")


class Manifest(BaseModel):
    format: int = FORMAT
    name: str = Field(pattern=f"^{NAME_PATTERN}$", max_length=MAX_NAME_LENGTH)
    version: int = Field(ge=1, le=MAX_VERSION)
    task: Task
    answers: Openness
    description: str = ""
    provenance: Provenance
    tracks: list[Track]
    headline: HeadlineRule
    splits: dict[Split, SplitInfo]
    graphs: int = 1
    graphs_per_file: int = 256
    parameters: list[str] = Field([], description="Generator parameters in the graphs table")
    classes: int = Field(0, description="The largest number of classes in any graph")
    protocol: TimeProtocol | None = None
    directed: bool = False
    bipartite: bool = False
    statistics: dict[str, Any] = {}
    files: dict[FilePath, FileEntry] = {}

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"

    def split(self, name: str) -> SplitInfo:
        for known, info in self.splits.items():
            if known == name:
                return info
        raise InputError(f"There is no split '{name}' with queries. Use 'val' or 'test'.")

    @property
    def symmetric(self) -> bool:
        """Whether a pair's two ends are interchangeable."""
        return not self.directed and not self.bipartite

    @property
    def paths(self) -> list[str]:
        """Every file of the pack, the manifest itself last."""
        return [*self.files, MANIFEST_PATH]

    def files_under(self, folder: str) -> dict[str, FileEntry]:
        """The files below `folder`, by their path from it."""
        prefix = f"{folder}/"
        return {
            path.removeprefix(prefix): entry
            for path, entry in self.files.items()
            if path.startswith(prefix)
        }

    @classmethod
    def parse(cls, content: bytes, where: object) -> "Manifest":
        try:
            document = json.loads(content)
            if document["format"] > FORMAT:
                raise PackError(
                    f"{where} has pack format {document['format']}, and this Linkboard reads "
                    f"formats up to {FORMAT}. Upgrade Linkboard."
                )
            return cls.model_validate(document)
        except (ValueError, KeyError, TypeError) as error:
            reason = explain(error) if isinstance(error, ValidationError) else repr(error)
            raise DamagedPackError(
                f"{where} is not a valid pack manifest ({reason}). It was edited or cut short: "
                "download or build the pack again."
            ) from error
