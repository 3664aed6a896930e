"""The meaning of an imported array's axes. It is stated, never guessed: a wrong guess still trains, badly."""

import re
from math import prod

import numpy as np

from vidseq.errors import VidseqError
from vidseq.store.spec import Frozen


class Layout(Frozen):
    """`axes` has a letter for each axis of one item: t time, h and w space, l other regions, c channels."""

    axes: str
    reshape: tuple[int, ...] | None = None

    @classmethod
    def stated(cls, shape: tuple[int, ...], axes: str | None, reshape: str | None) -> "Layout":
        if reshape is not None and not re.fullmatch(r"[1-9]\d*([x,][1-9]\d*)*", reshape):
            raise VidseqError(f"--reshape {reshape}: write the sizes as in 8x512 or 14x14x512.")
        sizes = tuple(map(int, re.split("[x,]", reshape))) if reshape else None
        if sizes and prod(sizes) != prod(shape):
            raise VidseqError(f"--reshape {reshape} makes {prod(sizes):,} values, and an item has {prod(shape):,}.")
        shape = sizes or shape
        # A vector cut into pieces has no time and no space, so only there is the meaning plain.
        axes = axes or ("c" if len(shape) == 1 else "lc" if sizes and len(sizes) == 2 else None)
        if (
            axes is None
            or len(axes) != len(shape)
            or not re.fullmatch("c(hw|l)?t?", "".join(sorted(axes, key="chwlt".find)))
        ):
            raise VidseqError(
                f"An item's features have the shape {shape}. Say what each axis is with --axes: "
                "tc for frames by channels, hwc or chw for a grid, lc for other regions, thwc for a grid at each frame."
            )
        sides = [size for size, axis in zip(shape, axes, strict=True) if axis in "hw"]
        if sides and max(sides) > 4 * min(sides):
            raise VidseqError(f"--axes {axes} makes a grid of {sides[0]} x {sides[1]} from {shape}. Check the order.")
        return cls(axes=axes, reshape=sizes)

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """To (T, C), (T, L, C) or (T, H, W, C), as float16 or float32. Raises ValueError if it does not fit."""
        values = np.asarray(values, np.float16 if values.dtype == np.float16 else np.float32)
        values = values.reshape(self.reshape) if self.reshape else values
        if values.ndim != len(self.axes) or not values.size:
            raise ValueError(f"its shape {values.shape} does not have the axes {self.axes}")
        if not np.isfinite(values).all():
            raise ValueError("it holds NaN or infinity")
        values = values.transpose([self.axes.index(axis) for axis in "thwlc" if axis in self.axes])
        return values if "t" in self.axes else values[None]
