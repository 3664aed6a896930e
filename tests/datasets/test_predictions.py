import subprocess
import sys

import pytest

from vidseq.datasets.predictions import read_scored_captions
from vidseq.errors import VidseqError

COCO = {"images": [{"id": 9, "file_name": "a.jpg"}], "annotations": [{"image_id": 9, "caption": "A"}]}
KARPATHY = {"images": [{"filename": "a.jpg", "filepath": "val", "imgid": 0, "cocoid": 9, "sentences": [{"raw": "A"}]}]}
BY_ID = {"p.json": [{"image_id": 9, "caption": "P"}]}
BY_PATH = {"p.json": {"predictions": [{"path": "/photos/val/a.jpg", "caption": "P"}]}}


def read(write, predictions, references):
    root = write(predictions, references)
    return read_scored_captions(root / next(iter(predictions)), root / next(iter(references)))


@pytest.mark.parametrize("predictions", [BY_ID, BY_PATH, {"p.csv": "path,caption\nelsewhere/a.jpg,P\n"}])
@pytest.mark.parametrize("references", [{"r.json": COCO}, {"r.json": KARPATHY}])
def test_matched_by_id_or_file_name(write, predictions, references):
    assert read(write, predictions, references) == (["P"], [["A"]])


def test_token_references_and_an_empty_prediction(write):
    references = {"r.token": "9.jpg#0\tA\n9.jpg#1\tB\n8.jpg#0\tC\n"}
    assert read(write, {"p.json": [{"image_id": 9, "caption": ""}]}, references) == ([""], [["A", "B"]])


@pytest.mark.parametrize(("rows", "message"), [("9,P\na.jpg,Q", "second prediction"), ("9,P\n8,Q", "no references")])
def test_refusals(write, rows, message):
    with pytest.raises(VidseqError, match=f"line 3.*{message}"):
        read(write, {"p.csv": f"id,caption\n{rows}"}, {"r.json": COCO})


def test_imports_are_light():
    code = "import sys, vidseq.datasets.predictions; sys.exit(bool({'pydantic', 'openpyxl'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_real_files(published):
    folder = published / "caption-scores"
    captions, references = read_scored_captions(folder / "predictions.json", folder / "references.json")
    assert (len(captions), {len(group) for group in references}) == (1000, {5})
