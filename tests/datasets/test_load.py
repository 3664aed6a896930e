import pytest

from vidseq.datasets.item import Interval
from vidseq.errors import VidseqError


def summary(dataset):
    return {item.id: (*item.labels, item.split) for item in dataset.items}


def test_class_folders_skip_litter_loops_and_written_folders(write, load):
    root = write("run/a.MP4", "walk/a.mp4", "walk/._a.mp4", "flow/.vidseq", "flow/x.mp4", "work/y.mp4")
    (root / "run/loop").symlink_to(root)
    (root / "alias").symlink_to(root / "walk")
    dataset = load("action", exclude=[root / "work"])
    assert summary(dataset) == {"run/a.MP4": ("run", None), "walk/a.mp4": ("walk", None)}


def test_split_folders(write, load):
    write("all/Train/run/a.mp4", "all/valid/run/b.mp4", "all/test/c.mp4")
    assert list(summary(load("action")).values()) == [("run", "train"), ("run", "val")]


def test_a_class_may_be_called_train(write, load):
    write("train/a.mp4", "car/b.mp4")
    assert summary(load("action")) == {"car/b.mp4": ("car", None), "train/a.mp4": ("train", None)}


def test_frames_or_stills(write, load):
    write(*(f"clips/{label}/take/img_{n}.jpg" for label in "ab" for n in (1, 2)))
    write(*(f"photos/train/{label}/{n}.jpg" for label in "ab" for n in (1, 2)))
    for purpose in ("flow", "features", "action"):
        assert [item.id for item in load(purpose, "clips").items] == ["a/take", "b/take"]
    assert len(load("action", "clips", media="images").items) == 4
    assert len(load("action", "photos").items) == 4
    assert len(load("flow", "photos").items) == 2
    assert [item.id for item in load("flow", "clips/a/take").items] == ["take"]
    assert [item.id for item in load("features", "clips/a/take/img_1.jpg").items] == ["img_1.jpg"]


def test_paths_in_a_table(write, load):
    root = write("data/x/a.mp4", "data/x/cafe\u0301.mp4", "data/y/c.mp4", "data/y/d.mp4", "e.mp4", "data/z.mp4")
    names = ["x\\a.mp4", "caf\u00e9.mp4", "c", "D:\\old\\y\\d.mp4", "../e.mp4", "y/a.mp4"]
    write({"data/labels.csv": "path,label\n" + "".join(f"{name},k\n" for name in names)})
    dataset = load("action", "data")
    assert [item.path.name for item in dataset.items] == ["a.mp4", "cafe\u0301.mp4", "c.mp4", "d.mp4", "e.mp4"]
    assert dataset.items[-1].path == root / "e.mp4"
    assert dataset.items[-1].id.startswith("_outside/")
    assert dataset.absent == {"y/a.mp4": None}
    assert any("no rows: z.mp4" in note for note in dataset.notes)
    assert [item.id for item in load("flow", "data").items] == [item.id for item in dataset.items]


def test_intervals_as_a_timeline_or_as_clips(write, load):
    table = "Video;Behavior;start;end\na.mp4;Groom;0,5;1:02,5\na.mp4;groom ;70;71\na.mp4;Groom;80;81\nb.mp4;;;\n"
    write("a.mp4", "b.mp4", {"labels.csv": table})
    options = {"columns": {"label": "behavior"}}
    dataset = load("action", **options)
    assert dataset.items[0].intervals[:2] == (Interval(0.5, 62.5, "Groom"), Interval(70, 71, "Groom"))
    assert dataset.items[1].intervals == ()
    assert any("Merged labels" in note for note in dataset.notes)
    assert load("action", intervals="clips", **options).items[0].id == "a.mp4@0.5-62.5"
    assert [item.id for item in load("features").items] == ["a.mp4", "b.mp4"]
    with pytest.raises(VidseqError, match=r"Behavior.*--columns label=HEADER"):
        load("action")


def test_inputs_may_be_missing(write, load):
    write("a.npy", {"labels.csv": "id,label,pose,text\n1,x;y,a.npy,hello\n2,007,gone.npy,bye\n3,NA,,\n"})
    dataset = load("action", inputs=("pose", "text"))
    assert [(i.labels, list(i.files), i.texts) for i in dataset.items] == [
        (("x", "y"), ["pose"], {"text": "hello"}),
        (("007",), [], {"text": "bye"}),
    ]
    assert list(dataset.absent) == ["3"]


def test_annotations_without_media_are_kept_for_imported_features(write, load):
    write({"captions.jsonl": '{"id": 7, "caption": ["one", "two"]}'})
    (item,) = load("caption").items
    assert (item.id, item.path, item.captions) == ("7", None, ("one", "two"))


def test_slots_without_media(write, load):
    write({"t.csv": "who,what=run,what=sit,caption\ndog,0.9,0.1,A\ndog,0.9,0.1,B\n,0.2,0.8,C\n"})
    first, second = load("describe", "t.csv").items
    assert (first.captions, first.slot_probabilities) == (("A", "B"), {"what": {"run": 0.9, "sit": 0.1}})
    assert second.slots == {"who": ""}


def test_slots_join_the_folders_captions(write, load):
    root = write("i/a.jpg", "i/b.jpg", {"captions.csv": "path,caption,split\ni/a.jpg,A,train\ni/b.jpg,B,test"})
    write({"slots.csv": "path,who\na.jpg,dog\nb.jpg,\n"})
    items = load("describe", annotations=root / "slots.csv").items
    assert [(i.captions, i.slots, i.split) for i in items] == [
        (("A",), {"who": "dog"}, "train"),
        (("B",), {"who": ""}, "test"),
    ]


def test_extraction_survives_a_table_that_nobody_named(write, load):
    write("a.mp4", {"labels.csv": "Clip,Behavior\na.mp4,x\n"})
    assert [item.id for item in load("flow").items] == ["a.mp4"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,label,split\nx/a.mp4,k,train\nx/a.mp4,k,test", "line 3.*split 'test'.*line 2"),
        ("path,label,group\nx/a.mp4,k,1\nx/a.mp4,k,2", "line 3.*group"),
        ("path,label,split\nx/a.mp4,k,holdout", "line 2.*holdout"),
        ("path,label,start,end\nx/a.mp4,k,5,2", "line 2.*not after"),
        ("path,label,start,end\nx/a.mp4,k,1,2\ny/a.mp4,k,,", "line 3.*no start"),
        ("path,label\na.mp4,k", "line 2.*could be x/a.mp4, y/a.mp4"),
        ("path,label\n,k", "line 2.*empty"),
        ("path,label\nb.mp4,k", "none of the 1 listed"),
        ("clip,label\nx/a.mp4,k", "--columns path=HEADER"),
    ],
)
def test_bad_rows_are_named(write, load, table, message):
    write("x/a.mp4", "y/a.mp4", {"labels.csv": table})
    with pytest.raises(VidseqError, match=f"labels.csv.*{message}"):
        load("action")


def test_refusals(write, load):
    with pytest.raises(VidseqError, match="holds no videos"):
        load("flow")
    write("a.mp4")
    for purpose, message in (("action", "has no labels"), ("caption", "has no captions")):
        with pytest.raises(VidseqError, match=message):
            load(purpose)
    write("x/a.mp4", "y/a.mp4")
    with pytest.raises(VidseqError, match="no fold 2"):
        load("action", fold=2)
