import json

from vidseq.cli import options as shared
from vidseq.cli.output import line, table


def models(workdir: shared.Workdir = None, as_json: shared.Json = False) -> None:
    """List the models with their papers, and all that --set can change.

    Example: vidseq models
    """
    from vidseq.workflows.listing import list_models, list_settings

    found, settings = list_models(), list_settings()
    if as_json:
        print(json.dumps({"models": found, "settings": settings}, indent=1))
        return
    table(
        ((m["task"], m["name"], m["paper"], _spelled(m["options"])) for m in found),
        ["task", "model", "paper", "options"],
    )
    for group, values in settings.items():
        line(f"\nSettings for {group}: {_spelled(values)}")


def _spelled(values: dict) -> str:
    return " ".join(f"{key}={'auto' if value is None else str(value).lower()}" for key, value in values.items())
