import json
import os
from pathlib import Path

import pytest

from vidseq.datasets.load import load_dataset
from vidseq.datasets.options import DataOptions


@pytest.fixture
def write(tmp_path):
    """Create files under a fresh folder: empty ones by name, others from a mapping to text, bytes or JSON."""

    def write(*entries):
        for entry in entries:
            for name, content in ({entry: ""} if isinstance(entry, str) else entry).items():
                text = json.dumps(content) if isinstance(content, dict | list) else content
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path

    return write


@pytest.fixture
def load(tmp_path):
    def load(purpose, path="", exclude=(), **options):
        return load_dataset(DataOptions(path=tmp_path / path, **options), purpose, exclude)

    return load


@pytest.fixture
def published():
    if not os.environ.get("VIDSEQ_TEST_DATA"):
        pytest.skip("VIDSEQ_TEST_DATA does not name a folder of real data")
    return Path(os.environ["VIDSEQ_TEST_DATA"]).resolve()
