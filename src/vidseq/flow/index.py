"""Where finished flow lies, by content and settings, so that features find it after the data has moved."""

import json
import os
from contextlib import suppress
from pathlib import Path

from vidseq.flow.folder import FlowFolder
from vidseq.store.catalog import Source
from vidseq.store.spec import FlowSettings, digest


class FlowIndex:
    """An entry is only a hint: the folder's own record and checksums decide what is used."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def add(self, folder: FlowFolder) -> None:
        known = self.find(folder.source, folder.record.settings)
        if known is None or known.record.every > folder.record.every:
            self._root.mkdir(parents=True, exist_ok=True)
            inside = folder.path.is_relative_to(self._root.parent)
            place = os.path.relpath(folder.path, self._root) if inside else str(folder.path)
            self._entry(folder.source, folder.record.settings).write_text(json.dumps([place, folder.record.every]))

    def find(self, source: Source, settings: FlowSettings) -> FlowFolder | None:
        with suppress(OSError, ValueError):
            place, every = json.loads(self._entry(source, settings).read_bytes())
            folder = FlowFolder(self._root / place, source, settings, every)
            return folder if folder.open() else None
        return None

    def _entry(self, source: Source, settings: FlowSettings) -> Path:
        return self._root / f"{source.fingerprint}-{digest(settings.model_dump())}"
