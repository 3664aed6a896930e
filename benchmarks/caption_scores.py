"""Time caption scoring beside pycocoevalcap, each as a whole process, and compare their scores.

python benchmarks/caption_scores.py FLICKR8K
"""

import argparse
import json
import tempfile
from pathlib import Path

from timing import process

BASELINE = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

def tokenized(rows):
    groups = {}
    for row in rows:
        groups.setdefault(row["image_id"], []).append(row)
    return PTBTokenizer().tokenize(groups)

said = tokenized(json.load(open(sys.argv[1])))
wanted = tokenized(json.load(open(sys.argv[2]))["annotations"])
metrics = {f"bleu{n}": value for n, value in enumerate(Bleu().compute_score(wanted, said, verbose=0)[0], 1)}
metrics["rouge_l"] = Rouge().compute_score(wanted, said)[0]
metrics["cider"] = Cider().compute_score(wanted, said)[0]
print(json.dumps({"metrics": metrics}))
"""


def write_coco_files(token_file: Path, images: int, predictions: Path, references: Path) -> int:
    """Make each image's first caption the prediction and its others the references. Returns the count."""
    captions: dict[str, list[str]] = {}
    for line in token_file.read_text("utf-8").splitlines():
        key, _, caption = line.partition("\t")
        captions.setdefault(key.partition("#")[0], []).append(caption)
    names = list(captions)[:images]
    said = [{"image_id": i, "caption": captions[name][0]} for i, name in enumerate(names)]
    wanted = [{"image_id": i, "caption": text} for i, name in enumerate(names) for text in captions[name][1:]]
    document = {
        "images": [{"id": i, "file_name": name} for i, name in enumerate(names)],
        "annotations": [row | {"id": i} for i, row in enumerate(wanted)],
    }
    predictions.write_text(json.dumps(said))
    references.write_text(json.dumps(document))
    return len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flickr8k", type=Path, help="the folder that holds Flickr8k.token.txt")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    token_file = options.flickr8k / "Flickr8k.token.txt"
    if not token_file.is_file():
        parser.error(f"{token_file} does not exist")

    with tempfile.TemporaryDirectory() as folder:
        predictions, references = Path(folder, "predictions.json"), Path(folder, "references.json")
        count = write_coco_files(token_file, options.images, predictions, references)
        ours = ["-m", "vidseq", "eval", "--predictions", predictions, "--references", references, "--json"]
        theirs = ["-c", BASELINE, predictions, references]
        # In turns, so that other load on the machine falls on both alike.
        runs = [(process(*ours), process(*theirs)) for _ in range(options.repeats)]

    cost, baseline = map(min, zip(*runs, strict=True))
    scores, expected = cost.json["metrics"], baseline.json["metrics"]
    print(f"{count} images, best of {options.repeats}")
    print(f"vidseq         {cost}")
    print(f"pycocoevalcap  {baseline}")
    print(f"ratio          {baseline.seconds / cost.seconds:.1f}")
    print(f"largest score difference  {max(abs(scores[name] - expected[name]) for name in expected):.1e}")


if __name__ == "__main__":
    main()
