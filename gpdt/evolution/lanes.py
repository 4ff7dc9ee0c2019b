"""Short vectors that kernels hold in registers. LLVM maps them to whatever SIMD the machine has.

Numba's own vectoriser cannot turn comparisons into bits, and its loops cost more to enter than these to run.
Bits support & | ~, and floats support + and * by a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WORD = 64  # rows to a word of bits, and floats to a vector
WORDS = 16  # words to a vector of bits


class _Lanes(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)

    @property
    def vector(self) -> ir.VectorType:
        return (
            ir.VectorType(ir.DoubleType(), WORD)
            if self.name == "Floats"
            else ir.VectorType(ir.IntType(64), WORDS)
        )


_BITS, _FLOATS = _Lanes("Bits"), _Lanes("Floats")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _instruction(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Any]:
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _Lanes) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(array.data, lanes.vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The index-th vector of a contiguous array: 64 floats, or 16 words."""
    lanes = _FLOATS if array.dtype == types.float64 else _BITS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, signature, arguments, lanes)
        return builder.load(builder.gep(start, [arguments[1]]), align=8)

    return lanes(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = _address(context, builder, signature, arguments, lanes)
        builder.store(arguments[2], builder.gep(start, [arguments[1]]), align=8)

    return types.void(array, types.int64, lanes), emit


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), name)
    return builder.call(function, [vector])


def _reduce(builder: Any, operation: str, bits: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.{operation}.v{WORDS}i64", ir.IntType(64), bits)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS.vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORD)(None))


@intrinsic
def no_bits(_: Any) -> Any:
    return _instruction(_BITS(), lambda builder: _BITS.vector(None))


@intrinsic
def any_bit(_: Any, bits: Any) -> Any:
    def emit(builder: Any, bits: Any) -> Any:
        return builder.icmp_unsigned("!=", _reduce(builder, "or", bits), ir.IntType(64)(0))

    return _instruction(types.boolean(_BITS), emit)


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def emit(builder: Any, bits: Any) -> Any:
        return _reduce(builder, "add", _call(builder, f"llvm.ctpop.v{WORDS}i64", _BITS.vector, bits))

    return _instruction(types.int64(_BITS), emit)


@intrinsic
def above(_: Any, floats: Any, threshold: Any) -> Any:
    """The word whose bit i says whether float i exceeds the threshold."""

    def emit(builder: Any, floats: Any, threshold: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered(">", floats, _spread(builder, threshold)), ir.IntType(64))

    return _instruction(types.uint64(_FLOATS, types.float64), emit)


def _define(operation: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    """Give a Python operator its meaning for these operands. The result is of the first one's type."""

    @infer_global(operation)
    class Typing(ConcreteTemplate):
        cases = [operands[0](*operands)]

    lower_builtin(operation, *operands)(lambda context, builder, _, arguments: emit(builder, *arguments))


_define(operator.and_, (_BITS, _BITS), ir.IRBuilder.and_)
_define(operator.or_, (_BITS, _BITS), ir.IRBuilder.or_)
_define(operator.invert, (_BITS,), ir.IRBuilder.not_)
_define(operator.add, (_FLOATS, _FLOATS), ir.IRBuilder.fadd)
_define(operator.mul, (_FLOATS, types.float64), lambda builder, a, b: builder.fmul(a, _spread(builder, b)))
