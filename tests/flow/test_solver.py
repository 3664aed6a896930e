import cv2
import numpy as np
import pytest

from vidseq.flow.encoding import encode, picture
from vidseq.flow.grid import aligned_zeros, pitch, row_start
from vidseq.flow.median import median_filter
from vidseq.flow.solver import solve
from vidseq.store.spec import FlowSettings


def shifted_pair(dx, dy, height=120, width=157):
    noise = np.random.default_rng(0).normal(size=(height + 80, width + 80))
    scene = sum(sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (1, 3, 8))
    scene = cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    moved = cv2.warpAffine(scene, np.float32([[1, 0, dx], [0, 1, dy]]), scene.shape[::-1], flags=cv2.INTER_CUBIC)
    return scene[40:-40, 40:-40], moved[40:-40, 40:-40]


@pytest.mark.parametrize(
    ("preset", "shift"), [("default", (2, -1)), ("default", (0.5, 0.25)), ("default", (-17, 11)), ("opencv", (2, -1))]
)
def test_a_known_shift_has_the_right_sign_and_size(preset, shift):
    flow = solve(*shifted_pair(*shift), preset)
    assert np.linalg.norm(flow[20:-20, 20:-20] - shift, axis=2).mean() < 0.1


def test_the_opencv_preset_agrees_with_opencv():
    pair = shifted_pair(1.5, 0.5, 63, 81)
    reference = cv2.optflow.DualTVL1OpticalFlow_create().calc(*pair, None)
    assert np.linalg.norm(solve(*pair, "opencv") - reference, axis=2).mean() < 0.02


@pytest.mark.parametrize("preset", ["default", "opencv"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 1), (2, 16), (17, 17), (31, 48)])
def test_any_size_gives_no_motion_for_a_still_and_finite_flow_for_noise(shape, preset):
    first, second = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    assert np.abs(solve(first, first, preset)).max() < 1e-3
    assert np.isfinite(solve(first, second, preset)).all()


def test_a_result_does_not_depend_on_the_pair_before():
    pair = shifted_pair(3, 1)
    before = solve(*pair)
    solve(*shifted_pair(-9, 4), "opencv")
    assert np.array_equal(solve(*pair), before)


@pytest.mark.parametrize("width", [3, 16, 31, 50])
def test_the_median_network_equals_opencvs_filter(width):
    image = np.random.default_rng(width).normal(size=(40, width)).astype(np.float32)
    grid = aligned_zeros(row_start(41, width))
    rows = grid.reshape(42, -1)[1:-1]
    rows[:, :width] = image
    median_filter(grid, 40, width)
    assert np.array_equal(rows[:, :width], cv2.medianBlur(image, 5))
    assert not rows[:, width : pitch(width)].any()


@pytest.mark.parametrize("form", ["jpg", "png", "flo", "denseflow"])
@pytest.mark.parametrize(
    ("motion", "pixel"), [((0, 0), (128, 128, 128)), ((3, -4), (176, 64, 208)), ((-12, 0), (0, 128, 255))]
)
def test_every_format_gives_lrcns_image(form, motion, pixel):
    settings = FlowSettings(format=form)
    shown = picture(encode(np.full((16, 16, 2), motion, np.float32), settings), settings)
    assert np.abs(shown.astype(int) - pixel).max() <= (0 if form in ("png", "flo") else 3)


def test_middlebury(shared_data):
    errors = []
    for folder in sorted((shared_data / "middlebury").iterdir()):
        truth = cv2.readOpticalFlow(str(folder / "flow10.flo"))
        flow = solve(*(cv2.imread(str(folder / f"frame{k}.png"), cv2.IMREAD_GRAYSCALE) for k in (10, 11)))
        errors.append(np.linalg.norm((flow - truth)[np.abs(truth).max(2) < 1e9], axis=1).mean())
    assert np.mean(errors) <= 0.28
