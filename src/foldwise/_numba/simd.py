"""Short vectors for kernels, where LLVM does not find them in plain loops.

A vector has a fixed count of lanes of one NumPy type. Operators work lane by lane, and keep that type.
A number on the right of one stands in every lane. Comparisons give vectors of truths. LLVM turns all this
into whatever instructions the machine has.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)


class Vector(types.Type):
    """Numba's type for a vector."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = ir.IntType(1) if kind.dtype == types.boolean else manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _primitive(typer: Callable[..., Any]) -> Any:
    """Declare a function from argument types to a signature and its code. A `count` is a constant."""

    @wraps(typer)
    def if_suited(*arguments: Any) -> Any:
        try:
            return typer(*arguments)
        except AttributeError:  # Numba also offers types that it has not settled
            return None

    return intrinsic(prefer_literal=True)(if_suited)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))


def _widen(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    lane = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), lane, _INT32(0))
    return _pick(builder, first, [0] * wanted.count)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    place = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (place, builder.add(place, place.type(kind.count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [place]), context.get_value_type(kind).as_pointer())


@_primitive
def load(_: Any, array: Any, place: Any, count: Any) -> Any:
    """Read `count` cells of a row-major array, from the flat index `place`."""
    kind = Vector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return (kind(array, place, count), emit) if array.layout == "C" else None


@_primitive
def store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    """Write a vector of the array's type where `load` would read it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    suits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, place, vector), emit) if suits else None


@_primitive
def spread(_: Any, number: Any, count: Any) -> Any:
    """Put a number in each of `count` lanes."""
    kind = Vector(types.unliteral(number), count.literal_value)
    return kind(number, count), lambda context, builder, _, v: _widen(context, builder, v[0], number, kind)


@_primitive
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """Read a vector's bits as another type, as `ndarray.view` does. A truth is one bit."""
    bits = 1 if vector.dtype == types.boolean else vector.dtype.bitwidth
    kind = Vector(dtype.dtype, vector.count * bits // dtype.dtype.bitwidth)
    return kind(vector, dtype), lambda context, b, _, v: b.bitcast(v[0], context.get_value_type(kind))


@_primitive
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    """Turn integers into floats or wider integers. A truth becomes 0 or 1."""
    kind = Vector(dtype.dtype, vector.count)
    steps = ("uitofp", "sitofp") if isinstance(kind.dtype, types.Float) else ("zext", "sext")
    step = steps[getattr(vector.dtype, "signed", False)]
    return kind(vector, dtype), lambda context, b, _, v: getattr(b, step)(v[0], context.get_value_type(kind))


@_primitive
def every(_: Any, vector: Any, first: Any, step: Any) -> Any:
    """Return `vector[first::step]`, for constants `first` and `step`."""
    lanes = range(first.literal_value, vector.count, step.literal_value)
    return Vector(vector.dtype, len(lanes))(vector, first, step), lambda _, b, __, v: _pick(b, v[0], lanes)


@_primitive
def lane(_: Any, vector: Any, place: Any) -> Any:
    """Return one lane, as a number."""
    return vector.dtype(vector, place), lambda _, builder, __, values: builder.extract_element(*values)


@_primitive
def where(_: Any, truths: Any, chosen: Any, other: Any) -> Any:
    """Do as `np.where`. `other` may be a number."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(values[0], values[1], _widen(context, builder, values[2], other, chosen))

    return chosen(truths, chosen, other), emit


def _compare(builder: Any, dtype: Any, sign: str, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(sign, left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(sign, left, right)


def _extremes(sign: str) -> tuple[Any, Any]:
    def pair(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        return builder.select(_compare(builder, dtype, sign, left, right), left, right)

    def of_two(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _, builder, __, values: pair(builder, left.dtype, *values)

    def folded(_: Any, vector: Any, count: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            value = values[0]
            while (half := value.type.count // 2) >= count.literal_value:
                halves = (_pick(builder, value, range(first, first + half)) for first in (0, half))
                value = pair(builder, vector.dtype, *halves)
            return value

        return Vector(vector.dtype, count.literal_value)(vector, count), emit

    return _primitive(of_two), _primitive(folded)


# The first of each takes two vectors. The second folds one in halves, down to `count` lanes.
lesser, least = _extremes("<")
greater, greatest = _extremes(">")


@_primitive
def count_true(_: Any, truths: Any) -> Any:
    """Return how many lanes are true."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.ctpop(
            builder.zext(builder.bitcast(values[0], ir.IntType(truths.count)), ir.IntType(64))
        )

    return types.uint64(truths), emit


@_primitive
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start to bring a cell into the cache. `place` is as for `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, Vector(array.dtype, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, place), emit


def _define(function: Any, step: str, compares: bool) -> None:
    """Define an operator by a comparison's sign, or by LLVM's name for its step on integers."""

    @type_callable(function)
    def _(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
                return Vector(types.boolean, left.count) if compares else left
            return None

        return typer

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.args[0]
        left, right = values[0], _widen(context, builder, values[1], signature.args[1], kind)
        if compares:
            return _compare(builder, kind.dtype, step, left, right)
        return getattr(builder, "f" * isinstance(kind.dtype, types.Float) + step)(left, right)

    for right in (Vector, types.Number):
        lower_builtin(function, Vector, right)(emit)


_SIGNS = {"lt": "<", "eq": "==", "ge": ">=", "gt": ">"}
_STEPS = {name: name for name in ("add", "sub", "mul", "and_", "or_")}
_STEPS |= {"iadd": "add", "truediv": "div", "rshift": "lshr"}  # `/` is for floats, and `>>` fills with zeros
for _name, _step in (_SIGNS | _STEPS).items():
    _define(getattr(operator, _name), _step, _name in _SIGNS)
