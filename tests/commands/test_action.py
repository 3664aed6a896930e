import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn import draw_clip

from vidseq.media.write import write_video
from vidseq.training import checkpoint, loop


@pytest.fixture
def train(cli, backbone):
    def run(data, *options, status=0, epochs=12):
        return cli("train-action", data, "--backbone", backbone, "--epochs", epochs, "--json", *options, status=status)

    return run


def weights(tmp_path, name):
    return (tmp_path / "work/runs" / name / "weights.safetensors").read_bytes()


def test_the_main_job(cli, train, videos, clip, tmp_path):
    cli("extract-flow", videos)
    trained = train(videos, "--input", "rgb+flow", "--model", "lrcn", epochs=20)
    assert "not an official one" in trained.err
    result = cli("eval", "--json")
    assert trained.json["run"] in result.err
    assert result.json["metrics"]["top1"] >= 0.8
    assert set(result.json["streams"]) == {"rgb", "flow"}
    assert "95% interval" in cli("eval", trained.json["run"]).out
    assert cli("eval", "--split", "val", "--json").json["metrics"] == trained.json["validation"]

    known = videos / "red-left/0.mp4"
    before = cli("predict", known, "--json").json["predictions"]
    shutil.move(tmp_path / "work/runs" / trained.json["run"], tmp_path / "moved")
    shutil.rmtree(tmp_path / "work")
    assert cli("predict", known, "--run", "moved", "--json").json["predictions"] == before

    new = clip(tmp_path / "=new.mp4", "blue", "ball", "left", seed=99)
    fast = clip(tmp_path / "fast.mp4", "blue", "ball", "left", seed=99, frames=19, rate=60)
    (tmp_path / "bad.mp4").write_text("not a video")
    found = cli(
        "predict", new.name, fast.name, "bad.mp4", "--run", "moved", "--out", "out.csv", "--json", status=3
    ).json
    assert [prediction["label"] for prediction in found["predictions"]] == ["blue-left"] * 2
    assert [row[0] for row in csv.reader(Path("out.csv").read_text().splitlines())] == ["path", "'=new.mp4", "fast.mp4"]


def test_a_seed_fixes_the_result_and_resuming_reaches_it(cli, train, videos, tmp_path, monkeypatch):
    train(videos, "--name", "whole", epochs=4)
    train(videos, "--name", "other", "--seed", 1, epochs=4)
    save = checkpoint.save

    def interrupted(path, history, *rest):
        save(path, history, *rest)
        if len(history) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
        patch.setattr(checkpoint, "save", interrupted)
        train(videos, "--name", "broken", epochs=4, status=130)
    assert "has not finished" in cli("eval", "broken", status=1).err
    assert "epoch 1/4: loss" not in cli("train-action", "--resume").err.split("refit")[0]
    assert weights(tmp_path, "broken") == weights(tmp_path, "whole") != weights(tmp_path, "other")
    assert "holds another run" in train(videos, "--name", "whole", status=1).err
    assert [run["run"] for run in cli("runs", "--json").json["runs"]] == ["whole", "other", "broken"]


def test_published_folds_are_averaged_and_kept_apart(cli, train, clip, tmp_path):
    names = {f"{c}/v_{c}_g{g:02d}_c01.avi": g for c in ("red", "blue") for g in range(1, 10)}
    for seed, name in enumerate(names):
        clip(tmp_path / "ucf/UCF-101" / name, name.split("/")[0], seed=seed, frames=3)
    (lists := tmp_path / "ucf/ucfTrainTestlist").mkdir()
    for fold in (1, 2, 3):
        test = [name for name, group in names.items() if (group - 1) // 2 + 1 == fold]
        (lists / f"testlist0{fold}.txt").write_text("\r\n".join([*test, "red/v_red_g20_c01.avi"]))
        (lists / f"trainlist0{fold}.txt").write_text("\r\n".join(f"{name} 1" for name in names if name not in test))
    run = train("ucf", "--fold", "all", "--model", "mean-pool").json["run"]
    result = cli("eval", "--json").json
    assert (result["count"], result["absent"], len(result["folds"])) == (12, 3, 3)
    assert result["metrics"]["top1"] == pytest.approx(np.mean([fold["top1"] for fold in result["folds"]]))
    assert "trained on" in cli("eval", f"{run}/fold1", "--fold", 2, status=1).err


def test_other_data_must_be_new_to_the_run(cli, train, videos, clip, tmp_path):
    train(videos, epochs=2)
    own = cli("eval", "--json").json
    assert cli("eval", "--data", shutil.copytree(videos, tmp_path / "copy"), "--json").json["metrics"] == own["metrics"]
    clip(tmp_path / "new/red-left/a.mp4", seed=100)
    clip(tmp_path / "new/green-up/a.mp4", seed=101)
    result = cli("eval", "--data", "new", "--json")
    assert (result.json["count"], "green-up" in result.err) == (2, True)
    assert result.json["metrics"]["top5"] == 0.5
    for k in range(8):
        shutil.copy(videos / f"red-left/{k}.mp4", tmp_path / f"new/red-left/renamed{k}.mp4")
    assert "renamed" in cli("eval", "--data", "new", status=1).err


@pytest.mark.parametrize(
    "options",
    [["--model", "conv-gru", "--finetune", "1"], ["--input", "rgb+flow", "--fusion", "add", "--finetune", "all"]],
)
def test_a_tuned_backbone_stays_with_its_run(cli, train, videos, tmp_path, options):
    result = train(videos, "--every", 3, "--name", "tuned", "--set", "accumulate=2", *options, epochs=1)
    assert "waiting for data" in result.err
    assert b".backbone.model." in weights(tmp_path, "tuned")
    assert cli("eval", "--split", "val", "--json").json["metrics"]["map"] == pytest.approx(
        result.json["validation"]["map"]
    )


def test_labels_in_time(cli, train, table, tmp_path):
    rng, rows = np.random.default_rng(0), [["path", "label", "start", "end"]]
    (tmp_path / "long").mkdir()
    for k in range(13):
        colours = rng.permutation(["red", "green", "blue", "green"])
        frames = (frame for colour in colours for frame in draw_clip(colour, "box", "up", rng, 10, (64, 48)))
        write_video(tmp_path / (f"long/{k}.mp4" if k < 12 else "new.mp4"), frames, 10)
        truth = [[colour, start, start + 1] for start, colour in enumerate(colours) if colour != "green"]
        rows += [[f"{k}.mp4", *row] for row in truth if k < 12]
    table(tmp_path / "long/labels.csv", rows)
    train("long", "--set", "clip_length=8", epochs=15)
    result = cli("eval", "--json").json
    assert result["metrics"]["map"] > 0.9
    assert set(result["per_class"]["red"]) == {"precision", "recall", "count"}
    found = cli("predict", "new.mp4", "--out", "new.srt", "--json").json["predictions"][0]
    assert [[s["label"], round(s["start"]), round(s["end"])] for s in found["segments"]] == truth
    assert found["totals"]["red"]["bouts"] == 1
    assert Path("new.srt").read_text().count(" --> ") == 2

    assert "one answer a clip" in train("long", "--model", "mean-pool", status=1).err
    assert train("long", "--intervals", "clips").json["validation"]["top1"] == 1
    table(tmp_path / "long/labels.csv", [*rows, ["0.mp4", "red", 20, 30]])
    assert "frame numbers" in train("long", status=1).err


@pytest.mark.parametrize("column", ["label", "value"])
def test_several_labels_and_numbers(cli, train, table, videos, tmp_path, column):
    def target(name):
        return name.replace("-", ";") if column == "label" else 100 + 10 * name.startswith("red")

    table(tmp_path / "t.csv", [["path", column], *([path, target(path.parent.name)] for path in videos.rglob("*.mp4"))])
    train("t.csv", epochs=25)
    assert cli("eval", "--json").json["metrics"]["map" if column == "label" else "r2"] > 0.7
    found = cli("predict", videos / "red-left/0.mp4", "--json").json["predictions"][0]
    assert "red" in found["label"].split(";") if column == "label" else abs(found["value"] - 110) < 3


def test_a_config_file_gives_way_to_the_command_line(cli, backbone, videos, tmp_path):
    (tmp_path / "c.toml").write_text('model = "lrcn"\nevery = 2\nepochs = 9\n[set]\ncell = "gru"\nrgb.hidden = 8\n')
    run = cli("train-action", videos, "--backbone", backbone, "--config", "c.toml", "--epochs", 1, "--json").json
    record = json.loads(Path(run["path"], "run.json").read_text())
    options = record["plan"]["members"][0]["options"]
    assert (options["cell"], options["hidden"], record["specs"][0]["every"], len(record["history"]["rgb"])) == (
        "gru",
        8,
        2,
        1,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "hiden=3"], "hidden"),
        (["--set", "hidden=many"], "hidden=many"),
        (["--model", "lstm"], "deep-lstm"),
        (["--input", "depth"], "no such column"),
        (["--fusion", "mfas"], "two inputs"),
        (["--input", "rgb+flow", "--set", "weights=1"], "1/3,2/3"),
        (["--set", "learning_rate=1e30"], "loss became"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_no_finished_run(cli, train, videos, options, message):
    assert message in train(videos, *options, status=1).err
    assert "no finished run" in cli("eval", status=1).err


def test_tensorboard_gets_every_epoch(cli, backbone, videos):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    options = ["--backbone", backbone, "--every", 4, "--epochs", 3, "--tensorboard", "--json"]
    run = Path(cli("train-action", videos, *options).json["path"])
    logged = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("rgb/loss")
    history = json.loads((run / "run.json").read_text())["history"]["rgb"]
    assert [event.value for event in logged] == pytest.approx([row["loss"] for row in history])
