from collections import Counter

import pytest

from vidseq.datasets.item import Interval
from vidseq.datasets.splits import assign_splits


def fields(dataset, *names):
    return [tuple(getattr(item, name) for name in names) for item in dataset.items]


@pytest.mark.parametrize("data", ["", "UCF-101", "ucfTrainTestlist/trainlist01.txt"])
def test_ucf101(write, load, data):
    one, two = (f"HandstandPushups/v_HandStandPushups_g0{n}_c01.avi" for n in (1, 2))
    write(f"UCF-101/{one}", f"UCF-101/{two}".replace("/Handstand", "/HandStand"))
    for fold, (train, test) in enumerate([(one, two), (two, one)], 1):
        write({f"ucfTrainTestlist/trainlist0{fold}.txt": f"{train} 37\r\n"})
        write({f"ucfTrainTestlist/testlist0{fold}.txt": f"{test}\r\nA/v_A_g01_c01.avi\r\n"})
    dataset = load("action", data, fold=2)
    assert fields(dataset, "labels", "split", "group") == [
        (("HandstandPushups",), "train", "HandStandPushups_g02"),
        (("HandstandPushups",), "test", "HandStandPushups_g01"),
    ]
    assert (dataset.folds, dataset.official_split, list(dataset.absent.values())) == (3, True, ["test"])


def test_lists_beside_other_data_are_ignored(write, load):
    write("mine/a/v_A_g07_c01.avi", "mine/b/x.avi", {"trainlist01.txt": "B/y.avi 1", "testlist01.txt": "B/z.avi"})
    assert fields(load("action", "mine"), "split", "group") == [(None, "A_g07"), (None, None)]


def test_hmdb51(write, load):
    write("v/wave/A_wave_f_0.avi", "v/wave/B_wave_f_0.avi")
    write({"s/wave_test_split1.txt": "A_wave_f_0.avi 1 \nB_wave_f_0.avi 0 \n"})
    assert fields(load("action"), "split", "group") == [("train", "wave/A"), (None, "wave/B")]


def test_kinetics_times_name_the_file(write, load):
    write("v/abc_000004_000014.mp4", "v/def.mp4")
    write({"train.csv": "label,youtube_id,time_start,time_end,split\nx,abc,4,14,train\ny,def,0,10,train\n"})
    assert fields(load("action"), "id", "intervals") == [("v/abc_000004_000014.mp4", ()), ("v/def.mp4", ())]


def test_something_something(write, load):
    write("v/1.webm", "v/2.webm", {"labels/test-answers.csv": "2;Moving something\n"})
    write({"labels/train.json": [{"id": "1", "label": "moving a cup", "template": "Moving [something]"}]})
    assert fields(load("action"), "labels", "split") == [(("Moving something",), s) for s in ("train", "test")]


def test_charades(write, load):
    write("A.mp4", {"Charades_v1_classes.txt": "c001 Holding a cup\n"})
    write({"Charades_v1_train.csv": "id,subject,actions,length\nA,S,c001 1.0 9.0;c001 5 4,8.5\n"})
    assert fields(load("action"), "intervals", "group") == [((Interval(1, 8.5, "Holding a cup"),), "S")]


@pytest.mark.parametrize(
    "annotations",
    [
        {"annotations/Run.txt": "video_test_1 1.5 2\n"},
        {"multithumos.json": {"video_test_1": {"subset": "testing", "actions": [[1, 1.5, 2]]}}},
    ],
)
def test_multithumos(write, load, annotations):
    write("v/video_test_1.mp4", {"class_list.txt": "1 Run\n"}, annotations)
    assert fields(load("action"), "intervals", "split") == [((Interval(1.5, 2, "Run"),), "test")]


@pytest.mark.parametrize(
    "annotations",
    [
        {"Flickr8k.token.txt": 'a.jpg#0\tA dog, wet\na.jpg#1\t"Stop" sign\n'},
        {"captions.txt": 'image,caption\na.jpg,"A dog, wet"\na.jpg,"""Stop"" sign"\n'},
        {"results.csv": 'image_name| comment_number| comment\na.jpg| 0| A dog, wet\na.jpg| 1  "Stop" sign\n'},
    ],
)
def test_flickr(write, load, annotations):
    write("Images/a.jpg", {"Flickr_8k.devImages.txt": "a.jpg\n"}, annotations)
    for data in ("", "Images"):
        assert fields(load("caption", data), "captions", "split") == [(("A dog, wet", '"Stop" sign'), "val")]


def test_coco(write, load):
    for n, split in enumerate(("train", "val")):
        images, captions = [{"id": n, "file_name": f"{n}.jpg"}], [{"image_id": n, "caption": "A\n"}]
        write(f"{split}2017/{n}.jpg")
        write({f"annotations/captions_{split}2017.json": {"images": images, "annotations": captions}})
    assert fields(load("caption"), "captions", "split", "coco_id") == [(("A",), "train", 0), (("A",), "val", 1)]
    assert fields(load("caption", "annotations/captions_val2017.json"), "id", "split") == [("val2017/1.jpg", None)]


def test_karpathy(write, load):
    image = {"filename": "a.jpg", "imgid": 0, "cocoid": 9, "split": "restval", "sentences": [{"tokens": ["a", "b"]}]}
    write("imgs/a.jpg", {"dataset.json": {"images": [image]}})
    assert fields(load("caption"), "captions", "split", "number", "coco_id") == [(("a b",), "train", 0, 9)]


def test_msvd(write, load):
    write("v/ab_defghijk_1_5.avi", {"testing_label.json": [{"id": "ab_defghijk_1_5.avi", "caption": ["A"]}]})
    assert fields(load("describe"), "captions", "split", "group") == [(("A",), None, "ab_defghijk")]


def test_msrvtt(write, load):
    videos, sentences = ([{"video_id": "video0", "split": "validate"}], [{"video_id": "video0", "caption": "A"}])
    write("v/video0.mp4", {"train_val_videodatainfo.json": {"videos": videos, "sentences": sentences}})
    assert fields(load("describe"), "captions", "split") == [(("A",), "val")]


def test_tacos_sentences_cover_the_segments_before_them(write, load):
    write("s1-d2-cam-002.avi", {"s1-d2.aligned.tsv": "0\t294\ttake\t\tpan\t\tA\n294\t588\tcut\tknife\t\t\t\tB\n"})
    dataset = load("describe")
    assert fields(dataset, "start_seconds", "end_seconds", "captions") == [(0, 10, ("A",)), (0, 20, ("B",))]
    assert dataset.items[1].slots["tool"] == "knife"


def test_e2e(write, load):
    write({"trainset.csv": 'mr,ref\n"name[Zizzi], food[Thai]",A\n"food[Thai], name[Zizzi]",B\n'})
    write({"devset.csv": "mr,ref\nname[Aromi],C\n"})
    assert fields(load("describe"), "slots", "captions", "split") == [
        ({"name": "Aromi", "food": ""}, ("C",), "val"),
        ({"name": "Zizzi", "food": "Thai"}, ("A", "B"), "train"),
    ]


def test_mmimdb(write, load):
    write("dataset/01.jpeg", {"dataset/01.json": {"plot": ["Short", "Longer one"], "genres": ["War", "Drama"]}})
    write({"split.json": {"train": [], "dev": ["01"], "test": []}})
    assert fields(load("action"), "labels", "texts", "split") == [(("War", "Drama"), {"text": "Longer one"}, "val")]


def test_ntu(write, load):
    write("s/S001C001P001R001A002.skeleton", "s/S001C001P003R001A002.skeleton", "v/S001C001P001R001A002_rgb.avi")
    dataset = load("action", inputs=("rgb", "skeleton"))
    assert fields(dataset, "labels", "split", "group") == [(("A002",), "train", "P001"), (("A002",), "test", "P003")]
    assert [(bool(item.path), list(item.files)) for item in dataset.items] == [
        (True, ["skeleton"]),
        (False, ["skeleton"]),
    ]


@pytest.mark.parametrize(
    ("data", "purpose", "counts"),
    [
        ("ucf10", "action", {"train": 528, "test": 212}),
        ("middlebury", "flow", {None: 4}),
        ("msvd", "describe", {None: 49}),
        ("utd-mhad", "action", {"train": 431, "test": 430}),
        ("e2e-dataset.zip", "describe", {"train": 4862, "val": 547, "test": 630}),
        ("annotation-formats/hmdb51", "action", {"train": 140, "test": 60, None: 11}),
        ("annotation-formats/ssv2", "action", {"val": 40}),
        ("annotation-formats/kinetics-400_val.csv", "action", {"val": 59}),
        ("annotation-formats/Charades_v1_test.csv", "action", {"test": 29}),
        ("annotation-formats/flickr8k-kaggle-captions.txt", "caption", {None: 40}),
        ("annotation-formats/flickr30k_results.csv", "caption", {None: 2}),
        ("annotation-formats/karpathy_coco_one_record.json", "caption", {"train": 1}),
    ],
)
def test_real_data(published, load, data, purpose, counts):
    assert Counter(item.split for item in load(purpose, published / data).items) == counts


def test_real_flickr8k_with_slots(published, load):
    dataset = load("describe", published / "flickr8k", annotations=published / "flickr8k-slots.csv")
    items = assign_splits(dataset, {}, seed=0).items
    assert Counter(item.split for item in items) == {"train": 6000, "val": 1000, "test": 1000}
    assert {(len(item.captions), len(item.slots)) for item in items} == {(5, 4)}
