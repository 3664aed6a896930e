"""A vector of 16 floats for Numba, with the arithmetic that the solver needs.

LLVM will not vectorise a loop over ten arrays that might overlap, so the kernels name their vectors.
These are LLVM's portable ones: it splits them to fit AVX-512, AVX2, SSE or NEON registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_CONTRACT = ("contract",)  # allows fused multiply-add, and no other reordering


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


vector = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _pick(builder: Any, value: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A vector as it is, or a number repeated in every lane."""
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _pick(builder, builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0)), [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any, floats: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), ir.VectorType(ir.FloatType(), floats).as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The 16 floats from `array[at]` on. Nothing checks the bounds."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, LANES), align=4)

    return vector(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, LANES), align=4)

    return types.void(array, types.intp, vector), build


@intrinsic
def store_folded(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Store the sum of the vector's four quarters, which is four floats."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = args[2]
        for half in (8, 4):
            total = builder.fadd(_pick(builder, total, range(half)), _pick(builder, total, range(half, 2 * half)))
        builder.store(total, _address(context, builder, signature, args, 4), align=4)

    return types.void(array, types.intp, vector), build


@intrinsic
def load_channels(_: Any, array: Any, at: Any) -> Any:
    """The first three channels of 16 pixels that hold four floats each."""
    result = types.UniTuple(vector, 3)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pixels = builder.load(_address(context, builder, signature, args, 4 * LANES), align=4)
        channels = [_pick(builder, pixels, range(channel, 4 * LANES, 4)) for channel in range(3)]
        return context.make_tuple(builder, result, channels)

    return result(array, types.intp), build


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, each a vector or a number."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = zip(args, signature.args, strict=True)
            return emit(builder, *(_widen(context, builder, value, kind) for value, kind in operands))

        return vector(a, b), build

    return apply


def _define(function: Any, emit: Callable[..., Any]) -> None:
    apply = _lanewise(emit)

    @overload(function)
    def implementation(a: Any, b: Any) -> Any:
        def call(a: Any, b: Any) -> Any:
            return apply(a, b)

        return call if vector in (a, b) else None


def _llvm(name: str) -> Any:
    @intrinsic
    def apply(_: Any, a: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(_FLOATS, [_FLOATS])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32"), args)

        return vector(vector), build

    return apply


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_CONTRACT))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_CONTRACT))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_CONTRACT))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))

lower = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
upper = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
below = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _FLOATS))
sqrt = _llvm("sqrt")
floor = _llvm("floor")
