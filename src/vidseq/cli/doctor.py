from typing import Any

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table
from vidseq.errors import install_hint


def doctor(as_json: shared.Json = False) -> None:
    """Show the devices, precision, codecs, extras and versions that vidseq finds here.

    Example: vidseq doctor
    """
    from vidseq.workflows.doctor import doctor

    finish(doctor(), as_json, _show)


def _show(found: Any) -> None:
    table(
        [
            ("system", found.system),
            ("usable cores", found.cores),
            *((f"device {kind}", f"--precision auto is {precision}") for kind, precision in found.devices.items()),
            ("codecs checked", ", ".join(found.codecs)),
            *(
                (f"extra {name}", "installed" if present else f"missing: {install_hint(name)}")
                for name, present in found.extras.items()
            ),
            ("java, for METEOR", found.java),
        ]
    )
    line()
    table(found.versions.items())
