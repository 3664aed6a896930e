import numpy as np
import pytest
from media.clips import flat, noise
from PIL import Image, ImageOps

from vidseq.errors import UnreadableError
from vidseq.media.frames import MediaInfo, probe, read_frames


def picture(path, side=None):
    (frame,) = read_frames(path)
    return frame.rgb(side)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(1)[0]).save(path, exif=exif)
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    assert expected.shape[0] == (64 if orientation >= 5 else 48)
    assert np.array_equal(picture(path), expected)
    assert probe(path) == MediaInfo(expected.shape[1], expected.shape[0], 0.0, 1)


@pytest.mark.parametrize(
    ("name", "mode", "colour", "expected"),
    [
        ("a.jpg", "L", 100, 100),
        ("a.jpg", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("a.png", "RGBA", (255, 0, 0, 128), (255, 127, 127)),
        ("a.png", "LA", (0, 0), 255),
        ("a.png", "P", (10, 20, 30), (10, 20, 30)),
        ("a.png", "1", 1, 255),
        ("a.png", "I;16", 100 * 257, 100),
        ("a.pgm", "I;16", 100 * 257, 100),
        ("a.tif", "F", 0.5, 128),
    ],
)
def test_modes(tmp_path, name, mode, colour, expected):
    Image.new(mode, (8, 6), colour).save(tmp_path / name)
    rgb = picture(tmp_path / name, 3)
    assert (rgb.shape, rgb.dtype) == ((3, 4, 3), np.uint8)
    assert np.abs(rgb.astype(int) - expected).max() <= 1


def test_large_photograph_keeps_its_edges(tmp_path):
    photograph = flat(0, 603, 1001)
    photograph[:, -40:] = 255
    Image.fromarray(photograph).save(tmp_path / "a.jpg")
    rgb = picture(tmp_path / "a.jpg", 30)
    assert rgb.shape == (30, 50, 3)
    assert rgb[:, -1].min() > 240 > 15 > rgb[:, :-3].max()


def test_folder_plays_in_order_at_the_first_size(tmp_path):
    for number in (1, 2, 10):
        Image.fromarray(flat(number, 6 * number, 8)).save(tmp_path / f"{number}.png")
    frames = list(read_frames(tmp_path, 10))
    assert [(f.index, f.seconds, f.rgb().max()) for f in frames] == [(0, 0, 1), (1, 0.1, 2), (2, 0.2, 10)]
    assert {frame.rgb().shape for frame in frames} == {(6, 8, 3)}
    assert probe(tmp_path, 10) == MediaInfo(8, 6, 10, 3)
    assert [frame.index for frame in read_frames(tmp_path, 10, seek_seconds=0.15)] == [1, 2]


def test_cut_image_fails_only_when_it_is_used(tmp_path):
    for number, rgb in enumerate(noise(3)):
        Image.fromarray(rgb).save(tmp_path / f"{number}.jpg")
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:1200])
    frames = list(read_frames(tmp_path))
    for side in (None, 4):
        with pytest.raises(UnreadableError, match=r"1\.jpg: the image is cut short"):
            frames[1].rgb(side)
    assert len(list(read_frames(tmp_path, keep_partial=True))) == 1


def test_postscript_is_not_an_image(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(UnreadableError, match="not an image"):
        probe(tmp_path / "a.jpg")
