"""One pyramid level of TV-L1 for Triton.

A thread block takes one pair through the whole level, so a batch costs one launch a level, and each pair stops by
its own test. A pass changes only planes whose neighbours it does not read, and a barrier ends it.
"""

from types import FunctionType
from typing import Any

import triton
import triton.language as tl

from vidseq.flow import pixel

# A pair's planes, each of height * width floats, start with the flow. A frame has its values, d/dx and d/dy.
DUALS, TERM, FIRST, SECOND, SPARE, PLANES = map(tl.constexpr, (2, 6, 10, 13, 16, 18))
TILE = tl.constexpr(1024)
THETA, TAU, MEDIAN_EVERY = map(tl.constexpr, (pixel.THETA, pixel.TAU, pixel.MEDIAN_EVERY))
Value: Any = tl.tensor  # Triton reads annotations too, and accepts only its own names in them


@triton.jit
def lower(a: Value, b: Value) -> Value:
    return tl.minimum(a, b)


@triton.jit
def upper(a: Value, b: Value) -> Value:
    return tl.maximum(a, b)


@triton.jit
def sqrt(a: Value) -> Value:
    return tl.sqrt(a)


@triton.jit
def below(a: Value, b: Value) -> Value:
    return tl.where(a < b, 1.0, 0.0)


def _shared(function: Any) -> Any:
    """A function of `pixel`, reading this module's names in place of its own."""
    return triton.jit(FunctionType(function.py_func.__code__, globals()))


primal, dual, data_term, cubic = map(_shared, (pixel.primal, pixel.dual, pixel.data_term, pixel.cubic))
near_frame, in_frame, sort5, median25 = map(_shared, (pixel.near_frame, pixel.in_frame, pixel.sort5, pixel.median25))


@triton.jit
def _tile(start: Value, height: Value, width: Value) -> Value:
    at = start + tl.arange(0, TILE)
    return at, at % width, at // width, at < height * width


@triton.jit
def _get(planes: Value, at: Value, mask: Value) -> Value:
    return tl.load(planes + at, mask, 0.0)


@triton.jit
def _get4(planes: Value, at: Value, size: Value, mask: Value) -> Value:
    a, b = _get(planes, at, mask), _get(planes, at + size, mask)
    return a, b, _get(planes, at + 2 * size, mask), _get(planes, at + 3 * size, mask)


@triton.jit
def _put4(planes: Value, at: Value, size: Value, values: Value, mask: Value) -> None:
    for k in tl.static_range(4):
        tl.store(planes + at + k * size, values[k], mask)


@triton.jit
def _nearest(x: Value, y: Value, height: Value, width: Value) -> Value:
    return lower(upper(y, 0), height - 1) * width + lower(upper(x, 0), width - 1)


@triton.jit
def _differentiate(frame: Value, height: Value, width: Value) -> None:
    size = height * width
    for start in range(0, size, TILE):
        at, x, y, live = _tile(start, height, width)
        right, left = _nearest(x + 1, y, height, width), _nearest(x - 1, y, height, width)
        under, above = _nearest(x, y + 1, height, width), _nearest(x, y - 1, height, width)
        tl.store(frame + size + at, 0.5 * (_get(frame, right, live) - _get(frame, left, live)), live)
        tl.store(frame + 2 * size + at, 0.5 * (_get(frame, under, live) - _get(frame, above, live)), live)
    tl.debug_barrier()


@triton.jit
def _tap(t: Value, powers: Value) -> Value:
    return cubic(t, tl.load(powers), tl.load(powers + 4), tl.load(powers + 8), tl.load(powers + 12))


@triton.jit
def _linearise(planes: Value, powers: Value, height: Value, width: Value, blend: Value, reach: Value) -> None:
    size = height * width
    first, second = planes + FIRST * size, planes + SECOND * size
    for start in range(0, size, TILE):
        at, x, y, live = _tile(start, height, width)
        u, v = _get(planes, at, live), _get(planes, size + at, live)
        at_x, at_y = near_frame(x + u, width), near_frame(y + v, height)
        left, top = tl.floor(at_x), tl.floor(at_y)
        value, gx, gy = tl.zeros_like(u), tl.zeros_like(u), tl.zeros_like(u)
        for k in range(16):
            column, row = left.to(tl.int32) + k % 4 - 1, top.to(tl.int32) + k // 4 - 1
            tap = _nearest(column, row, height, width)
            seen = live & ((blend > 0) | ((column >= 0) & (column < width) & (row >= 0) & (row < height)))
            weight = _tap(at_x - left, powers + k % 4) * _tap(at_y - top, powers + k // 4)
            value += weight * _get(second, tap, seen)
            gx += weight * _get(second, size + tap, seen)
            gy += weight * _get(second, 2 * size + tap, seen)
        own = _get(first, at, live), _get(first, size + at, live), _get(first, 2 * size + at, live)
        term = data_term(own, (value, gx, gy), u, v, blend, in_frame(x + u, y + v, width, height, reach))
        _put4(planes + TERM * size, at, size, term, live)
    tl.debug_barrier()


@triton.jit
def _iterate(planes: Value, height: Value, width: Value, weight: Value) -> Value:
    """One iteration, and the mean squared change that it made."""
    size = height * width
    duals, moved = planes + DUALS * size, tl.zeros((TILE,), tl.float32)
    for start in range(0, size, TILE):
        at, x, y, live = _tile(start, height, width)
        u, v = _get(planes, at, live), _get(planes, size + at, live)
        pux, puy, pvx, pvy = _get4(duals, at, size, live)
        has_left, has_above = live & (x > 0), live & (y > 0)
        div_u = pux - _get(duals, at - 1, has_left) + (puy - _get(duals, size + at - width, has_above))
        div_v = pvx - _get(duals, 2 * size + at - 1, has_left) + (pvy - _get(duals, 3 * size + at - width, has_above))
        du, dv = primal(u, v, _get4(planes + TERM * size, at, size, live), div_u, div_v, weight * THETA, THETA)
        tl.store(planes + at, u + du, live)
        tl.store(planes + size + at, v + dv, live)
        moved += du * du + dv * dv
    tl.debug_barrier()
    for start in range(0, size, TILE):
        at, x, y, live = _tile(start, height, width)
        u, v = _get(planes, at, live), _get(planes, size + at, live)
        right, under = _nearest(x + 1, y, height, width), _nearest(x, y + 1, height, width)
        ux, uy = _get(planes, right, live) - u, _get(planes, under, live) - u
        vx, vy = _get(planes, size + right, live) - v, _get(planes, size + under, live) - v
        _put4(duals, at, size, dual(_get4(duals, at, size, live), ux, uy, vx, vy, TAU / THETA), live)
    tl.debug_barrier()
    return tl.sum(moved) / size


@triton.jit
def _sorted_run(plane: Value, x: Value, y: Value, height: Value, width: Value) -> Value:
    return sort5(
        tl.load(plane + _nearest(x - 2, y, height, width)),
        tl.load(plane + _nearest(x - 1, y, height, width)),
        tl.load(plane + _nearest(x, y, height, width)),
        tl.load(plane + _nearest(x + 1, y, height, width)),
        tl.load(plane + _nearest(x + 2, y, height, width)),
    )


@triton.jit
def _median_filter(planes: Value, height: Value, width: Value) -> None:
    size = height * width
    for component in range(2):
        plane, spare = planes + component * size, planes + (SPARE + component) * size
        for start in range(0, size, TILE):
            at, x, y, live = _tile(start, height, width)
            a, b = _sorted_run(plane, x, y - 2, height, width), _sorted_run(plane, x, y - 1, height, width)
            c, d = _sorted_run(plane, x, y, height, width), _sorted_run(plane, x, y + 1, height, width)
            e = _sorted_run(plane, x, y + 2, height, width)
            median = median25(
                sort5(a[0], b[0], c[0], d[0], e[0]),
                sort5(a[1], b[1], c[1], d[1], e[1]),
                sort5(a[2], b[2], c[2], d[2], e[2]),
                sort5(a[3], b[3], c[3], d[3], e[3]),
                sort5(a[4], b[4], c[4], d[4], e[4]),
            )
            tl.store(spare + at, median, live)
        tl.debug_barrier()
        for start in range(0, size, TILE):
            at, x, y, live = _tile(start, height, width)
            tl.store(plane + at, _get(spare, at, live), live)
    tl.debug_barrier()


@triton.jit(do_not_specialize=["height", "width", "warps", "iterations"])
def refine(
    batch: Value,
    powers: Value,
    height: Value,
    width: Value,
    warps: Value,
    iterations: Value,
    weight: Value,
    tolerance: Value,
    blend: Value,
    reach: Value,
) -> None:
    """Improve the flow of each pair in `batch` (N, PLANES, H, W), whose duals start at zero."""
    size = height * width
    planes = batch + tl.program_id(0).to(tl.int64) * PLANES * size
    _differentiate(planes + FIRST * size, height, width)
    _differentiate(planes + SECOND * size, height, width)
    for _ in range(warps):
        _linearise(planes, powers, height, width, blend, reach)
        done, moved = tl.zeros((), tl.int32), 1e9
        while (done < iterations) & (moved >= tolerance * tolerance):
            if (tolerance > 0) & (done % MEDIAN_EVERY == 0):
                _median_filter(planes, height, width)
            moved = _iterate(planes, height, width, weight)
            done += 1
        if tolerance == 0:
            _median_filter(planes, height, width)
