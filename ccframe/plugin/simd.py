"""Vectors of 16 lanes for Numba kernels. LLVM lowers them to whatever the CPU has.

Inside a kernel, `load(array, v)` is elements 16v to 16v + 15 of a C-contiguous float32 or float64 array of
any shape, without a bounds check. Vectors have + - * / and comparisons, and a scalar operand is broadcast.
Those of an int32 array have only + -, `maximum`, `dot` and `single`. Those of an int8 array have BYTES lanes,
and only `maximum` and a + that saturates.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES, BYTES = 16, 64

intrinsic: Any = extending.intrinsic  # its stubs count the typing context among a call's arguments

_INT = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}
_ELEMENTS |= {types.int32: _INT, types.int8: ir.IntType(8), types.boolean: ir.IntType(1)}


class Vector(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element, self.lanes = element, BYTES if element == types.int8 else LANES
        super().__init__(f"{element}x{self.lanes}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.element], self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def aligned_empty(size: int, dtype: type = np.float32) -> np.ndarray:
    """A flat array that starts on a cache line, as a vector that straddles two costs double."""
    padded: np.ndarray = np.empty(size + LANES, dtype)
    start = -padded.ctypes.data % 64 // padded.itemsize
    return padded[start : start + size]


def aligned_zeros(size: int, dtype: type = np.float32) -> np.ndarray:
    (array := aligned_empty(size, dtype)).fill(0)
    return array


def _shuffle(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, vector.element)
    first = builder.insert_element(vector.llvm(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * vector.lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = Vector(array_type.dtype)
    return builder.bitcast(
        builder.gep(data, [builder.mul(index, index.type(vector.lanes))]), vector.llvm.as_pointer()
    )


def _lanewise(emit: Callable[..., Any], *operands: Any, result: Any = None) -> Any:
    """An intrinsic's signature and code, for operands that are vectors of one type or scalars."""
    vector = next(item for item in operands if isinstance(item, Vector) and item.element != types.boolean)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, value, given, vector) for value, given in typed))

    return (vector if result is None else result)(*operands), generate


def _call(operation: str, builder: Any, *operands: Any, flags: tuple[str, ...] = ()) -> Any:
    vector = operands[0].type
    name, signature = (
        f"llvm.{operation}.v{vector.count}{vector.element.intrinsic_name}",
        [vector] * len(operands),
    )
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, signature), name)
    return builder.call(function, operands, fastmath=flags)


_fma = partial(_call, "fmuladd")
# Neither takes NaN. From a comparison instead, LLVM may make a masked store, which is slow on AMD.
_maximum = partial(_call, "maxnum", flags=("nnan", "nsz"))
_minimum = partial(_call, "minnum", flags=("nnan", "nsz"))


def _either(of_floats: Callable[..., Any], of_whole_numbers: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, a, b: (of_whole_numbers if isinstance(a.type.element, ir.IntType) else of_floats)(
        builder, a, b
    )


def _add(builder: Any, a: Any, b: Any) -> Any:
    return _call("sadd.sat", builder, a, b) if a.type.count == BYTES else builder.add(a, b)


def _reduce(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    for step in (8, 4, 2, 1):
        value = combine(
            builder, value, _shuffle(builder, value, value, (lane ^ step for lane in range(LANES)))
        )
    return builder.extract_element(value, _INT(0))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def load_from(_: Any, array: Any, start: Any) -> Any:
    """The vector that starts at this element."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(first, signature.return_type.llvm.as_pointer()), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), generate


def _converter(element: types.Type) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        vector = Vector(element)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if value == Vector(types.int32):
                return builder.sitofp(args[0], vector.llvm)
            if isinstance(value, Vector) and value != vector:
                return (builder.fpext if element == types.float64 else builder.fptrunc)(args[0], vector.llvm)
            return _broadcast(context, builder, args[0], value, vector)

        return vector(value), generate

    return convert


# A float32 or float64 vector, from a scalar or from another kind of vector.
single = _converter(types.float32)
double = _converter(types.float64)
splat = _converter(types.int32)  # from a scalar


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise(_fma, a, b, c)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_either(_maximum, partial(_call, "smax")), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_minimum, a, b)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _lanewise(ir.IRBuilder.select, mask, a, b)


@intrinsic
def total(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _reduce(builder, value, ir.IRBuilder.fadd), a, result=a.element)


@intrinsic
def largest(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _reduce(builder, value, _maximum), a, result=a.element)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's result as a whole number, with a bit for each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic(prefer_literal=True)
def shift(_: Any, a: Any, by: Any, fill: Any) -> Any:
    """Move each lane up by a constant number of lanes, or down if that is negative."""
    if not isinstance(by, types.IntegerLiteral):
        return None
    origins = [lane - by.literal_value for lane in range(LANES)]
    order = [origin if 0 <= origin < LANES else LANES + lane for lane, origin in enumerate(origins)]
    return _lanewise(lambda builder, value, _, filler: _shuffle(builder, value, filler, order), a, by, fill)


@intrinsic
def exp(_: Any, a: Any) -> Any:
    """Of a float32 vector between -80 and 80, to a relative error of about 1e-4."""

    def emit(builder: Any, x: Any) -> Any:
        def constant(value: float) -> Any:
            return x.type([value] * LANES)

        # Adding 1.5 * 2^23 rounds to a whole number, which is left in the low bits.
        rounder, whole_type = constant(1.5 * 2**23), ir.VectorType(_INT, LANES)
        rounded = _fma(builder, x, constant(math.log2(math.e)), rounder)
        fraction = _fma(builder, x, constant(math.log2(math.e)), builder.fsub(rounder, rounded))
        power = constant(0.05517167)
        for coefficient in (0.24261113, 0.69326099, 0.99992807):  # minimax 2^f on [-1/2, 1/2]
            power = _fma(builder, power, fraction, constant(coefficient))
        exponent = builder.shl(builder.bitcast(rounded, whole_type), whole_type([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(power, whole_type), exponent), x.type)

    return _lanewise(emit, a)


@intrinsic
def dot(_: Any, unsigned: Any, signed: Any, added: Any) -> Any:
    """Adds to each lane the products of its four bytes in the other two. The unsigned ones are below 128."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c = (
            _broadcast(context, builder, *each, added) for each in zip(args, signature.args, strict=True)
        )
        # LLVM does not find x86's instructions for this by itself. All three ways give the same numbers.
        features = context.codegen().magic_tuple()[2].split(",")
        if "+avx512vnni" in features:
            return _x86("avx512.vpdpbusd.512", c.type, builder, c, a, b)
        return builder.add(c, (_avx2_dot if "+avx2" in features else _plain_dot)(builder, a, b))

    return added(unsigned, signed, added), generate


def _x86(name: str, result: Any, builder: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}"), operands
    )


def _avx2_dot(builder: Any, unsigned: Any, signed: Any) -> Any:
    bytes_, shorts, halves = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16), []
    for lanes in (range(8), range(8, 16)):
        sides = (builder.bitcast(_shuffle(builder, x, x, lanes), bytes_) for x in (unsigned, signed))
        pairs = _x86("avx2.pmadd.ub.sw", shorts, builder, *sides)
        halves.append(_x86("avx2.pmadd.wd", ir.VectorType(_INT, 8), builder, pairs, shorts([1] * 16)))
    return _shuffle(builder, halves[0], halves[1], range(LANES))


def _plain_dot(builder: Any, unsigned: Any, signed: Any) -> Any:
    def byte(x: Any, number: int) -> Any:
        return builder.ashr(builder.shl(x, x.type([24 - 8 * number] * LANES)), x.type([24] * LANES))

    return reduce(builder.add, (builder.mul(byte(unsigned, n), byte(signed, n)) for n in range(4)))


@intrinsic
def transpose(_: Any, source: Any, start: Any, stride: Any, target: Any, to: Any, to_stride: Any) -> Any:
    """Transpose the 16 vectors `start, start + stride, ...` into the vectors `to, to + to_stride, ...`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def addresses(array_type: Any, array: Any, first: Any, step: Any) -> list[Any]:
            indices = (builder.add(first, builder.mul(step, step.type(row))) for row in range(LANES))
            return [_address(context, builder, array_type, array, index) for index in indices]

        rows = [builder.load(address, align=4) for address in addresses(source, *args[:3])]
        for size in (8, 4, 2, 1):  # swap the off-diagonal blocks of each size in turn
            low = [LANES + lane - size if lane & size else lane for lane in range(LANES)]
            high = [LANES + lane if lane & size else lane + size for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & size):
                a, b = rows[row], rows[row + size]
                rows[row], rows[row + size] = _shuffle(builder, a, b, low), _shuffle(builder, a, b, high)
        for value, address in zip(rows, addresses(target, *args[3:]), strict=True):
            builder.store(value, address, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


def _define(operators: Iterable[Any], emit: Callable[..., Any], result: Any = None) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(emit, a, b, result=result)

    def choose(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, Vector) or isinstance(b, Vector) else None

    for function in operators:
        overload(function)(choose)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


_define((operator.add, operator.iadd), _either(ir.IRBuilder.fadd, _add))
_define((operator.sub, operator.isub), _either(ir.IRBuilder.fsub, ir.IRBuilder.sub))
_define((operator.mul, operator.imul), ir.IRBuilder.fmul)
_define((operator.truediv,), ir.IRBuilder.fdiv)
for _function, _sign in ((operator.gt, ">"), (operator.ge, ">="), (operator.lt, "<"), (operator.le, "<=")):
    _define((_function,), _comparison(_sign), result=Vector(types.boolean))
