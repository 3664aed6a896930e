"""What TV-L1 (Zach, Pock and Bischof, 2007) does at one pixel.

Numba compiles these for vectors of pixels, and `triton_kernel.py` compiles the same source for the GPU. So they may
use only arithmetic, each other, and the four functions imported from `simd`.
"""

from typing import Any

from vidseq.flow.grid import inlined
from vidseq.flow.simd import below, lower, sqrt, upper

Value = Any  # a number, or one for each of many pixels; or a tuple of these

THETA = 0.3
TAU = 0.25
MEDIAN_EVERY = 30  # iterations, on a level that runs to a tolerance
# Keys' cubic kernel with a = -0.75, as in OpenCV: a row for each falling power of t, a column for each tap.
CUBIC = ((-0.75, 1.25, -1.25, 0.75), (1.5, -2.25, 1.5, -0.75), (-0.75, 0.0, 0.75, 0.0), (0.0, 1.0, 0.0, 0.0))


@inlined
def primal(u: Value, v: Value, term: Value, div_u: Value, div_v: Value, limit: Value, theta: Value) -> Value:
    """The change of the flow: the thresholded data term, plus the duals' divergence."""
    gx, gy, rest, inverse = term
    pull = lower(upper((rest - gx * u - gy * v) * inverse, -limit), limit)
    return pull * gx + div_u * theta, pull * gy + div_v * theta


@inlined
def dual(duals: Value, ux: Value, uy: Value, vx: Value, vy: Value, rate: Value) -> Value:
    """The four dual variables after a step along the flow's gradients."""
    pux, puy, pvx, pvy = duals
    # The tiny constant keeps still regions clear of denormal numbers, which some processors crawl on.
    shrink_u = 1 + rate * sqrt(ux * ux + (uy * uy + 1e-24))
    shrink_v = 1 + rate * sqrt(vx * vx + (vy * vy + 1e-24))
    both = 1 / (shrink_u * shrink_v)  # one division serves both components
    keep_u, keep_v = both * shrink_v, both * shrink_u
    return (
        (pux + rate * ux) * keep_u,
        (puy + rate * uy) * keep_u,
        (pvx + rate * vx) * keep_v,
        (pvy + rate * vy) * keep_v,
    )


@inlined
def near_frame(at: Value, side: Value) -> Value:
    """A sample's place, at most 3 px outside the frame."""
    return lower(upper(at, -3.0), side + 1.0)


@inlined
def in_frame(x: Value, y: Value, width: Value, height: Value, reach: Value) -> Value:
    """One where a sample is less than `reach` outside the frame, else zero."""
    return below(upper(upper(0 - x, x - (width - 1)), upper(0 - y, y - (height - 1))), reach)


@inlined
def cubic(t: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
    return ((a * t + b) * t + c) * t + d


@inlined
def data_term(own: Value, sample: Value, u: Value, v: Value, blend: Value, keep: Value) -> Value:
    """From (value, d/dx, d/dy) in each frame to gx, gy, rest and 1 / |g|^2, with residual = gx * u + gy * v - rest."""
    gx = (sample[1] + (own[1] - sample[1]) * blend) * keep
    gy = (sample[2] + (own[2] - sample[2]) * blend) * keep
    return gx, gy, own[0] - sample[0] + gx * u + gy * v, 1 / upper(gx * gx + gy * gy, 1e-12)


@inlined
def sort5(a: Value, b: Value, c: Value, d: Value, e: Value) -> Value:
    """Nine exchanges. The compiler drops those whose results go unused."""
    a, d = lower(a, d), upper(a, d)
    b, e = lower(b, e), upper(b, e)
    a, c = lower(a, c), upper(a, c)
    b, d = lower(b, d), upper(b, d)
    a, b = lower(a, b), upper(a, b)
    c, e = lower(c, e), upper(c, e)
    b, c = lower(b, c), upper(b, c)
    d, e = lower(d, e), upper(d, e)
    c, d = lower(c, d), upper(c, d)
    return a, b, c, d, e


@inlined
def median25(a: Value, b: Value, c: Value, d: Value, e: Value) -> Value:
    """With the rows and columns of a 5 x 5 block sorted, its median lies on the three middle diagonals."""
    low = upper(upper(a[3], b[2]), upper(c[1], d[0]))
    middle = sort5(a[4], b[3], c[2], d[1], e[0])[2]
    high = lower(lower(b[4], c[3]), lower(d[2], e[1]))
    return upper(lower(low, middle), lower(upper(low, middle), high))
