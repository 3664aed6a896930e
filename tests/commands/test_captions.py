import json
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

SMALL = ["--set", "hidden=48", "--set", "embedding=32", "--set", "learning_rate=0.01", "--epochs", 8]


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "lrcn", "--set", "critical_epochs=2", "--set", "search=consensus"],
        ["--model", "attend"],
        ["--model", "attend", "--set", "attention=hard", "--finetune", 1, "--set", "tune_epochs=1"],
    ],
    ids=["lrcn", "soft", "hard"],
)
def test_train_score_caption_and_search(cli, backbone, images, tmp_path, options):
    assert "covering 100.0%" in cli("train-caption", images, "--backbone", backbone, *SMALL, *options).err
    result = cli("eval", "--json").json
    assert result["metrics"]["bleu1"] > 0.9
    assert "tok:ptb" in result["signature"]
    for ranking in ("rerank", "likelihood", "embedding"):
        found = cli("eval", "--metric", "medr", "--ranking", ranking, "--json")
        assert (found.json["metrics"]["t2i_medr"], "Gallery: 7 items, with 2 references" in found.err) == (1, True)
    photo = shutil.copy(images / "green-box-1.png", tmp_path / "photo.png")
    for search in ("beam", "greedy", "sample"):
        assert (
            "green thing"
            in cli("predict", photo, "--set", f"search={search}", "--out", "r.json", "--format", "coco").out
        )
    assert json.loads(Path("r.json").read_text())[0]["image_id"] == "photo.png"
    shutil.copytree(images, tmp_path / "bare", ignore=shutil.ignore_patterns("*.csv"))
    hits = cli("search", "a blue thing", "--data", "bare", "--top", 3, "--json").json["results"]
    assert [Path(hit["path"]).name[:4] for hit in hits] == ["blue"] * 3
    assert "none of the words" in cli("search", "zebra", status=1).err


def test_japanese(cli, backbone, images, table, tmp_path):
    words = {"red": "赤い物がある", "green": "緑の物がある", "blue": "青い物がある"}
    table(
        tmp_path / "ja.csv",
        [["path", "caption"], *([p, words[p.name.split("-")[0]] + "。"] for p in images.glob("*.png"))],
    )
    cli("train-caption", "ja.csv", "--backbone", backbone, *SMALL, "--epochs", 20)
    assert "ptb+char" in cli("eval", "--json").json["signature"]
    assert cli("predict", images / "red-box-0.png", "--json").json["predictions"][0]["caption"] == words["red"]


def test_scoring_a_file_and_help_never_load_torch(table, tmp_path):
    table(tmp_path / "p.csv", [["path", "caption"], ["a.jpg", "A dog runs fast."], ["b.jpg", "Two men ride bikes"]])
    code = "import sys; sys.modules['torch'] = None; from vidseq.cli.main import main; main()"
    for arguments, expected in (
        (["eval", "--predictions", "p.csv", "--references", "p.csv"], "bleu4"),
        (["--help"], "Usage"),
        (["runs"], "task"),
    ):
        assert (
            expected
            in subprocess.run(
                [sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
            ).stdout
        )


@pytest.mark.parametrize("model", ["crf-prob", "crf-max", "crf-seq2seq", "seq2seq"])
def test_describing_videos(cli, backbone, videos, clip, tmp_path, model):
    data = [videos, "--annotations", videos.parent / "sentences.csv"]
    cli(
        "train-describe",
        *data,
        "--input",
        "rgb+flow",
        "--backbone",
        backbone,
        "--model",
        model,
        *SMALL,
        "--epochs",
        25,
        "--set",
        "patience=25",
    )
    metrics = cli("eval", "--json").json["metrics"]
    assert metrics["bleu1"] > 0.9
    found = cli("predict", clip(tmp_path / "new.mp4", "blue", "ball", "left", 77), "--json").json["predictions"][0]
    assert found["caption"] == "a blue ball moves left"
    if model != "seq2seq":
        assert found["slots"] == {"colour": "blue", "move": "left"}
        assert {"slot_accuracy", "slot_accuracy_no_pairs", "baseline_bleu4"} < set(metrics)
    assert "red-right" in cli("search", "a red ball moves right", "--top", 1).out
    long = cli("predict", clip(tmp_path / "long.mp4", frames=50), "--window", 0.5, "--out", "long.srt", "--json").json
    assert [(s["start"], s["end"]) for s in long["predictions"][0]["segments"]] == [
        (0, 0.5),
        (0.5, 1),
        (1, 1.5),
        (1.5, 2),
    ]
    assert "00:00:01,500 --> 00:00:02,000" in Path("long.srt").read_text()


def test_the_tables_slots_never_reach_the_decoder(cli, backbone, videos, table, tmp_path):
    lines = [line.split(",") for line in (videos.parent / "sentences.csv").read_text().splitlines()]
    cli("train-describe", videos, "--annotations", table(tmp_path / "t.csv", lines), "--backbone", backbone, *SMALL)
    before = cli("eval", "--json").json["metrics"]
    table(tmp_path / "t.csv", [lines[0], *([p, {"red": "blue", "blue": "red"}[c], m, s] for p, c, m, s in lines[1:])])
    after = cli("eval", "--json").json["metrics"]
    assert after["cider"] == before["cider"]
    assert after["slot_accuracy.colour"] == pytest.approx(1 - before["slot_accuracy.colour"])


def test_slots_without_media_and_names_that_training_never_saw(cli, table, tmp_path):
    rows = [
        [f"Cafe {n}{n}", food, f"Cafe {n}{n} serves {food} food."]
        for n, food in product("ABCDEFGHIJKLMNOP", ("Thai", "French", "Greek"))
    ]
    table(tmp_path / "t.csv", [["name", "food", "caption"], *rows])
    cli("train-describe", "t.csv", "--slots", "name,food", *SMALL, "--epochs", 15)
    found = cli("predict", "name=The Old Mill,food=Greek", "--json").json["predictions"][0]
    assert found["caption"] == "The Old Mill serves greek food"
