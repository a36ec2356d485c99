"""The options that `baseline` and `admin baselines` share."""

from typing import Annotated, Literal

import typer

Runs = Annotated[int, typer.Option(help="Models that train: runs with different seeds, up to 10.")]
TrainingSeed = Annotated[
    int, typer.Option("--seed", help="Models that train: the first run's seed.")
]
ConfigName = Annotated[
    Literal["default", "paper"],
    typer.Option(help="Neural models: our settings, or those behind the published figures."),
]
Epochs = Annotated[
    int | None, typer.Option(help="Neural models: the most epochs, in place of the recipe's cap.")
]
