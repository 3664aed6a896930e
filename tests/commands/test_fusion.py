import json
import wave
from pathlib import Path

import numpy as np
import pytest
from media.clips import tone


@pytest.fixture
def sensors(tmp_path, table):
    """Four classes, of which each input tells one bit. The inputs differ in rate, and one file is missing."""
    rng, rows = np.random.default_rng(0), [["id", "label", "pose", "audio", "text"]]
    (root := tmp_path / "sensors").mkdir()
    for k in range(64):
        fast, high = k % 2, k // 2 % 2
        np.save(root / f"{k}.npy", np.sin(np.arange(30 + k % 7)[:, None] * (0.2 + fast) + rng.normal(size=4)))
        clock = np.arange(4000) / 8000
        tone = np.sin(2 * np.pi * (400 + 1500 * high) * clock) * (clock > 0.25) + 0.01 * rng.normal(size=4000)
        with wave.open(str(root / f"{k}.wav"), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes((9000 * tone).astype("<i2").tobytes())
        (root / f"{k}.png").touch()  # the id is a name, however many files share its stem
        rows.append([k, f"{fast}{high}", f"{k}.npy", f"{k}.wav" * (k != 5), f"note {k} is {('low', 'high')[high]}"])
    table(root / "labels.csv", rows)
    return root


@pytest.mark.parametrize(
    "options",
    [
        ["--fusion", "late", "--model", "mean-pool+temporal", "--set", "late=learned"],
        ["--fusion", "concat"],
        ["--fusion", "add"],
        ["--fusion", "mfas", "--set", "passes=1", "--set", "share_weights=true"],
    ],
    ids=lambda options: options[1],
)
def test_fusion_knows_what_neither_input_does(cli, sensors, options):
    trained = cli("train-action", sensors, "--input", "pose+audio", "--epochs", 10, "--json", *options)
    assert "1 items have no audio" in trained.err
    assert cli("eval", "--json").json["metrics"]["top1"] >= 0.85
    assert cli("predict", "pose=sensors/3.npy,audio=sensors/3.wav", "--json").json["predictions"][0]["label"] == "11"
    assert len(cli("predict", "sensors/labels.csv", "--json").json["predictions"]) == 64
    if "mfas" in options:
        trials = json.loads(Path(trained.json["path"], "run.json").read_text())["plan"]["search"]["trials"]
        assert len(trials) == 6 * 5 * 3 + 3 * 15
        assert "pose." in trained.json["architecture"][0]


def test_finished_runs_fuse(cli, sensors):
    for name in ("pose", "text"):
        assert (
            cli("train-action", sensors, "--input", name, "--name", name, "--epochs", 10, "--json").json["validation"][
                "top1"
            ]
            < 0.9
        )
    cli("fuse", "pose", "text", "--set", "late=learned")
    result = cli("eval", "--json").json
    assert result["metrics"]["top1"] >= 0.85
    assert set(result["streams"]) == {"pose", "text"}
    assert (
        cli("predict", "pose=sensors/0.npy,text=this, too, is high", "--json").json["predictions"][0]["label"] == "01"
    )
    cli("train-action", sensors, "--input", "pose", "--name", "other", "--epochs", 1, "--seed", 1)
    assert "split their data differently" in cli("fuse", "pose", "other", status=1).err


def test_silent_videos_cannot_train_a_sound_model(cli, backbone, videos):
    assert "readable audio" in cli("train-action", videos, "--input", "rgb+audio", "--backbone", backbone, status=1).err


def test_sound_may_come_in_a_video_container(cli, tmp_path):
    (tmp_path / "sounds").mkdir()
    tone(tmp_path / "sounds/a.mp4", "aac")
    tone(tmp_path / "sounds/b.webm", "libopus")
    (tmp_path / "sounds/c.mp4").touch()
    result = cli("extract-features", "sounds", "--input", "audio", "--json", status=3).json
    assert result["done"] == 2
    assert result["failed"] == [{"id": "c.mp4", "reason": "the file is empty"}]


def test_a_sensors_columns_go_by_their_names(cli, tmp_path, table):
    rng, rows = np.random.default_rng(0), [["id", "label", "imu"]]

    def write(name, header, raised):
        table(tmp_path / name, [header, *([rng.normal() + 5 * (h == raised) for h in header] for _ in range(20))])

    for k in range(40):
        write(f"{k}.csv", ["x", "y"] if k % 4 < 2 else ["y", "x"], "xy"[k % 2])
        rows.append([k, "xy"[k % 2], f"{k}.csv"])
    table(tmp_path / "labels.csv", rows)
    assert cli("train-action", tmp_path / "labels.csv", "--input", "imu", "--json").json["validation"]["top1"] == 1
    write("swapped.csv", ["Y", "x"], "x")
    assert cli("predict", "imu=swapped.csv", "--json").json["predictions"][0]["label"] == "x"
    write("other.csv", ["z", "x"], "x")
    assert "its columns are z, x" in cli("predict", "imu=other.csv", status=1).err


def test_text_through_a_transformer(cli, sensors, tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "note", "is", "low", "high"]
    (folder := tmp_path / "bert").mkdir()
    (folder / "vocab.txt").write_text("\n".join(words))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    options = ["--input", "pose+text", "--text-encoder", folder, "--fusion", "mfas", "--set", "passes=1"]
    run = Path(cli("train-action", sensors, *options, "--epochs", 10, "--json").json["path"])
    assert "text.depth50" in json.loads((run / "run.json").read_text())["plan"]["search"]["names"][1]
    assert cli("predict", "pose=sensors/0.npy,text=note 9 is high", "--json").json["predictions"][0]["label"] == "01"
