"""`faceage evaluate parsing`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from faceage_gui.cli.console import JsonOption, print_json, show_progress


def run_evaluate_parsing(
    data: Annotated[Path, typer.Argument(help="The directory with celebamask and helen.")],
    only: Annotated[Literal["masks", "bystanders"] | None, typer.Option(help="Run just this part.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score the parser's masks, and check that changing one face in a group leaves the others unchanged."""
    from faceage_gui.evaluation.parsing import evaluate_bystanders, evaluate_celebamask
    from faceage_gui.models.model_set import ModelSet

    tables: dict[str, dict[str, Any]] = {}
    with show_progress() as progress:
        if only != "bystanders":
            scores = evaluate_celebamask(data, ModelSet(), progress)
            tables["masks"] = {
                "photos": scores.photo_count,
                **{f"{face_class.name.lower()} F1": round(f1, 3) for face_class, f1 in scores.f1.items()},
                "hats": scores.hat_count,
                "hats over 10% labelled hair": scores.hats_as_hair_count,
            }
        if only != "masks":
            counts = evaluate_bystanders(data, progress)
            tables["bystanders"] = {
                "group photos": len(counts),
                "no other face detected": sum(count is None for count in counts.values()),
                "other faces unchanged": sum(count == 0 for count in counts.values()),
            }
            tables["changed pixels"] = {name: count for name, count in counts.items() if count}
    if as_json:
        print_json(tables)
        return
    for title, table in tables.items():
        if table:
            typer.echo("\n".join([title, *(f"  {name:<32}{value}" for name, value in table.items())]))
