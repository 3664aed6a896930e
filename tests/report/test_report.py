import html
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from vidseq.report.command import reproduce
from vidseq.training.run import Run

MACHINE = ("--workers", 1, "--precision", "fp32")
QUICK = (*MACHINE, "--epochs", 2, "--set", "refit=false")
SMALL = (*MACHINE, "--epochs", 2, "--set", "hidden=16", "--set", "embedding=16")
MARKUP = '<img src=x onerror="document.title=1"> <b>bold</b> & 犬'


def page(cli, *runs):
    text = Path(cli("report", *runs, *MACHINE, "--json").json["path"]).read_text("utf-8")
    assert "<script" not in text
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', text))
    return text


def clips(videos):
    return [(path, *path.parent.name.split("-")) for path in sorted(videos.glob("*/*.mp4"))]


def test_streams_search_and_fusion_side_by_side(cli, videos, backbone, table, tmp_path):
    # Labels that the videos do not show, so that there are mistakes to draw.
    rows = [["path", "label"], *([path, int(path.stem) % 4] for path, _, _ in clips(videos))]
    train = ("train-action", table(tmp_path / "t.csv", rows), "--backbone", backbone, *QUICK)
    search = ("--fusion", "mfas", "--set", "passes=1", "--set", "depth=2", "--set", "candidates=4")
    cli(*train, "--input", "rgb+flow", *search, "--name", "searched")
    cli(*train, "--name", "my rgb")
    cli("fuse", "my rgb", "searched", "--name", "both")
    scores = cli("eval", "searched", *MACHINE, "--json").json
    text = page(cli, "searched", "both")
    assert f"<b>{scores['metrics']['map']:.4f}</b>" in text
    for expected in (scores["signature"], "Side by side", "flow alone", "Confusion", 'alt="Flow"', "fusion network"):
        assert expected in text
    assert "vidseq fuse 'my rgb' searched" in html.unescape(text)


def test_the_command_makes_the_same_request(cli, videos, backbone, table, tmp_path):
    rows = [["path", "it's kind"], *([path, colour] for path, colour, _ in clips(videos))]
    data = (table(tmp_path / "my $data.csv", rows), "--columns", "label=it's kind")
    features = ("--backbone", backbone, "--crop", "--every", 2, "--size", "native", "--layers", "last,depth50")
    training = ("--seed", 3, "--set", "epochs=1", "--set", "refit=false")
    first = Run(Path(cli("train-action", *data, *features, *training, "--json").json["path"]))
    second = Run(Path(cli(*shlex.split(reproduce(first))[1:], "--json").json["path"]))
    assert second.record.request == first.record.request


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        (["label"], lambda colour, move: [[f"{colour};{move}"]], "precision and recall"),
        (["value"], lambda colour, move: [[len(colour + move)]], "The largest errors"),
        (["label", "start", "end"], lambda colour, move: [[colour, 0, 0.1], [move, 0.2, 0.3]], '<path class="true"'),
        (["value", "start", "end"], lambda colour, move: [[len(colour), 0, 0.1], [9, 0.2, 0.3]], "values over time"),
    ],
)
def test_every_kind_of_target(cli, videos, backbone, table, tmp_path, header, rows, expected):
    listed = [[path, *row] for path, *slots in clips(videos) for row in rows(*slots)]
    cli("train-action", table(tmp_path / "own.csv", [["path", *header], *listed]), "--backbone", backbone, *QUICK)
    assert expected in page(cli)


def test_folds_and_a_run_whose_data_is_gone(cli, videos, backbone, tmp_path):
    lists = shutil.copytree(videos, tmp_path / "ucf") / "ucfTrainTestlist"
    lists.mkdir()
    names = [path.relative_to(videos).as_posix() for path, _, _ in clips(videos)]
    (lists / "classInd.txt").write_text("".join(f"{k} {n.split('/')[0]}\n" for k, n in enumerate(names[::8], 1)))
    for fold in (1, 2, 3):
        (lists / f"testlist0{fold}.txt").write_text("\n".join(test := names[fold::4]))
        (lists / f"trainlist0{fold}.txt").write_text("\n".join(name for name in names if name not in test))
    cli("train-action", lists.parent, "--backbone", backbone, "--fold", "all", *QUICK)
    assert "<th>fold 3</th>" in page(cli)
    shutil.rmtree(lists.parent)
    text = page(cli)
    for expected in ("is gone", "Training curves", "--fold all", "<th>top1</th>"):
        assert expected in text
    assert "Confusion" not in text


def test_descriptions_show_their_slots(cli, videos, backbone):
    sentences = ("--annotations", videos.parent / "sentences.csv", "--slots", "colour,move")
    cli("train-describe", videos, *sentences, "--backbone", backbone, *SMALL)
    text = page(cli)
    for expected in ("slot_accuracy", "colour=red", "Best", "Typical", "Worst", "Search by sentence"):
        assert expected in text


def test_refusals(cli):
    assert "no finished run" in cli("report", status=1).err
    assert ".html" in cli("report", "--out", "labels.csv", status=1).err


def test_markup_in_a_caption_stays_text(cli, images, backbone, table, tmp_path):
    rows = [["path", "caption"], *([path, MARKUP] for path in sorted(images.glob("*.png")))]
    cli("train-caption", table(tmp_path / "own.csv", rows), "--backbone", backbone, *SMALL)
    text = page(cli)
    assert "<img src=x" not in text
    assert MARKUP in html.unescape(text)


def test_many_long_labels_fit_the_window(cli, table, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no Chromium on PATH")
    labels = [f"{k} {(MARKUP.replace('&', ''), 'Long' * 30, '走る犬', 'كلب يجري')[k % 4]}" for k in range(101)]
    rng, rows = np.random.default_rng(0), [["sensor", "label", "split"]]
    for k, label in enumerate(labels):
        centre = rng.normal(size=6)
        for split in ("train", "val", "test"):
            np.save(tmp_path / f"{k}{split}.npy", centre + rng.normal(size=(4, 6)))
            rows.append([f"{k}{split}.npy", label, split])
    cli("train-action", table(tmp_path / "own.csv", rows), "--input", "sensor", "--model", "mean-pool", *QUICK)
    # The page forbids scripts, so the copy that measures itself drops that rule.
    measure = """<script>onload = () => { const root = document.documentElement; document.title = [
        root.scrollWidth <= root.clientWidth, [...document.images].every(image => image.naturalWidth > 0),
        document.querySelectorAll('.matrix tr').length].join() }</script>"""
    (probe := tmp_path / "probe.html").write_text(re.sub("<meta http-equiv.*", measure, page(cli)), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, "--window-size=900,900", "--dump-dom", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert "<title>true,true,102</title>" in shown
