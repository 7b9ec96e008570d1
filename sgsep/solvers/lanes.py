"""A Numba value that holds WIDTH floats and computes on all of them at once.

LLVM maps it onto whatever vector registers the processor has. Unlike an automatically
vectorised loop, sums stay in registers, and a row's result does not depend on its position.
Lanes add, subtract, multiply and divide with each other and with scalars. They are loaded from
and stored to the last axis of a C-ordered array, which must be WIDTH long.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, overload, register_model

WIDTH = 64
# AVX-512's registers hold eight float32 lanes, so several sums can run at once. AVX2's hold two.
HAS_MANY_REGISTERS = "+avx512f" in (vars(config)["CPU_FEATURES"] or codegen.get_host_cpu_features())
_INT32 = ir.IntType(32)
# Numba's own annotation would have callers pass the typing context.
intrinsic: Callable[..., Any] = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _convert(context: Any, builder: Any, value: Any, source: Any, lanes: Lanes) -> Any:
    """A scalar, or lanes of either precision, as `lanes`."""
    vector = context.get_value_type(lanes)
    if source == lanes:
        return value
    if isinstance(source, Lanes):
        return (builder.fpext if lanes.dtype.bitwidth == 64 else builder.fptrunc)(value, vector)
    scalar = context.cast(builder, value, source, lanes.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, WIDTH)(None))


def _lanewise(emit: Callable[..., Any], *operands: Any, reduces: bool = False) -> Any:
    """The signature and code of `emit`, its operands widened to the most precise lanes."""
    lanes = Lanes(max(operand.dtype for operand in operands if isinstance(operand, Lanes)))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *pair, lanes) for pair in pairs))

    return (lanes.dtype if reduces else lanes)(*operands), generate


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(builder: Any, a: Any, b: Any) -> Any:
            return getattr(builder, instruction)(a, b, flags=("contract",))

        return _lanewise(emit, left, right)

    def select(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(select)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    single = isinstance(index_type, types.Integer)
    index = [values[1]] if single else cgutils.unpack_tuple(builder, values[1])
    pointer = cgutils.get_item_pointer(
        context,
        builder,
        array_type,
        context.make_array(array_type)(context, builder, values[0]),
        [*index, context.get_constant(types.intp, 0)],
        boundscheck=context.enable_boundscheck,
    )
    return builder.bitcast(pointer, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, where `index` covers every axis but the last."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_pointer(context, builder, signature, values), align=4, typ=vector)

    return Lanes(array.dtype)(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _convert(context, builder, values[2], value, Lanes(array.dtype))
        builder.store(lanes, _pointer(context, builder, signature, values), align=4)

    return types.void(array, index, value), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring `array.flat[offset]` of a contiguous array into the second-level cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [place, *map(cgutils.int32_t, (0, 2, 1))])

    return types.void(array, types.intp), generate


@intrinsic
def fill(_: Any, like: Any, value: Any) -> Any:
    """Lanes that all hold `value`, in the precision of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[1], value, signature.return_type)

    return Lanes(like.dtype)(like, value), generate


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left > right, then, otherwise)`."""

    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _lanewise(emit, left, right, then, otherwise)


def _call(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    """Call the LLVM intrinsic `name` for the type of its last argument."""
    suffix = f"v{WIDTH}{values[-1].type.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=flags)


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "fabs", x.type, x), lanes)


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "sqrt", x.type, x), lanes)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        scalar = x.type.element
        return _call(builder, "vector.reduce.fadd", scalar, scalar(-0.0), x, flags=("reassoc",))

    return _lanewise(emit, lanes, reduces=True)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", x.type.element, x, flags=("nnan",))

    return _lanewise(emit, lanes, reduces=True)


@intrinsic
def find(_: Any, lanes: Any, value: Any) -> Any:
    """The first lane that equals `value`, or the last lane if none does."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = _convert(context, builder, values[1], value, lanes)
        bits = builder.bitcast(builder.fcmp_ordered("==", values[0], wanted), ir.IntType(WIDTH))
        return builder.cttz(builder.or_(bits, bits.type(1 << (WIDTH - 1))), cgutils.true_bit)

    return types.int64(lanes, value), generate


@intrinsic
def pick(_: Any, lanes: Any, lane: Any) -> Any:
    """`lanes[lane]`."""
    return lanes.dtype(lanes, lane), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def exp2(_: Any, lanes: Any) -> Any:
    """2**x to rounding, as 2**round(x) times a polynomial. Results near underflow become 0."""
    bits = lanes.dtype.bitwidth
    mantissa, degree, floor = (23, 4, -90.0) if bits == 32 else (52, 10, -1020.0)
    # Fitting (2**f - 1) / f keeps 2**0 exactly 1. The nodes are Chebyshev's, none of them 0.
    nodes = np.polynomial.chebyshev.chebpts1(2 * degree + 2) / 2
    series = np.polyfit(nodes, np.expm1(nodes * math.log(2)) / nodes, degree)

    def emit(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(ir.IntType(bits), WIDTH)
        shifter = x.type(1.5 * 2**mantissa)  # Adding it leaves round(x) in the lowest bits.
        shifted = builder.fadd(x, shifter)
        fraction = builder.fsub(x, builder.fsub(shifted, shifter))
        power = x.type(float(series[0]))
        for coefficient in (*series[1:], 1.0):
            power = builder.fmul(power, fraction, flags=("contract",))
            power = builder.fadd(power, x.type(float(coefficient)), flags=("contract",))
        exponent = builder.shl(builder.bitcast(shifted, integers), integers(mantissa))
        scaled = builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), x.type)
        return builder.select(builder.fcmp_ordered(">", x, x.type(floor)), scaled, x.type(0.0))

    return _lanewise(emit, lanes)


@intrinsic
def binary_parts(_: Any, lanes: Any) -> Any:
    """m and e, such that the positive float32 `lanes` are m * 2**e, with m within sqrt(2) of 1."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers, floats = ir.VectorType(_INT32, WIDTH), values[0].type
        bits, least = builder.bitcast(values[0], integers), np.float32(0.5**0.5).view(np.int32)
        exponent = builder.ashr(builder.sub(bits, integers(int(least))), integers(23))
        mantissa = builder.sub(bits, builder.shl(exponent, integers(23)))
        parts = builder.bitcast(mantissa, floats), builder.sitofp(exponent, floats)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(lanes, 2)(lanes), generate
