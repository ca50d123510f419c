"""Compiled products of small matrices, for which a call of BLAS would cost more than it saves.

A matrix is the address of its first number, with its rows one after another. A `shape` has the
rows of the result, those of the second factor, and the width of both.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from unmodeled._simulate.compiled.native import compiled, doubles

Shape = tuple[int, int, int]


def _sum_of_rows(lanes: int) -> Any:
    """Adds weighted rows in so many columns. Numba's own loops would store the sum after each."""
    number, index = ir.DoubleType(), ir.IntType(64)
    numbers, firsts = ir.VectorType(number, lanes), ir.VectorType(ir.IntType(32), lanes)(None)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        into, weights, step, rows, width, count, factor, adding = values

        def load(first: Any, stride: Any, at: Any, kind: Any) -> Any:
            address = builder.add(first, builder.mul(builder.mul(stride, at), index(8)))
            return builder.load(builder.inttoptr(address, kind.as_pointer()), align=8)

        total = cgutils.alloca_once_value(builder, numbers(None))
        with builder.if_then(adding):
            builder.store(load(into, width, index(0), numbers), total)
        with cgutils.for_range(builder, count) as loop:
            weight = builder.fmul(factor, load(weights, step, loop.index, number))
            with builder.if_then(builder.fcmp_unordered("!=", weight, number(0))):
                one = builder.insert_element(numbers(None), weight, index(0))
                row = load(rows, width, loop.index, numbers)
                term = builder.fmul(builder.shuffle_vector(one, one, firsts), row, "", ["contract"])
                builder.store(builder.fadd(builder.load(total), term, "", ["contract"]), total)
        builder.store(builder.load(total), builder.inttoptr(into, numbers.as_pointer()), align=8)
        return context.get_dummy_value()

    def typed(
        _: Any, into: Any, a: Any, step: Any, b: Any, width: Any, count: Any, factor: Any, add: Any
    ) -> Any:
        return types.void(*[types.int64] * 6, types.float64, types.boolean), generate

    return intrinsic(typed)


_of_16, _of_8, _of_4, _of_2, _of_1 = map(_sum_of_rows, (16, 8, 4, 2, 1))


@compiled
def _product(
    into: int, a: int, down: int, across: int, b: int, shape: Shape, f: float, add: bool
) -> None:
    """Most of `a` may be zero, since bodies that do not touch do not mix."""
    rows, inner, width = shape
    for i in range(rows):
        row, weights, k = into + 8 * i * width, a + 8 * i * down, 0
        while k + 16 <= width:
            _of_16(row + 8 * k, weights, across, b + 8 * k, width, inner, f, add)
            k += 16
        if width & 8:
            _of_8(row + 8 * k, weights, across, b + 8 * k, width, inner, f, add)
            k += 8
        if width & 4:
            _of_4(row + 8 * k, weights, across, b + 8 * k, width, inner, f, add)
            k += 4
        if width & 2:
            _of_2(row + 8 * k, weights, across, b + 8 * k, width, inner, f, add)
            k += 2
        if width & 1:
            _of_1(row + 8 * k, weights, across, b + 8 * k, width, inner, f, add)


@compiled
def multiply(into: int, a: int, b: int, shape: Shape) -> None:
    _product(into, a, shape[1], 1, b, shape, 1.0, False)


@compiled
def add_product(into: int, a: int, b: int, shape: Shape, factor: float) -> None:
    _product(into, a, shape[1], 1, b, shape, factor, True)


@compiled
def multiply_transposed(into: int, a: int, b: int, shape: Shape) -> None:
    """It is `a` that is transposed."""
    _product(into, a, 1, shape[0], b, shape, 1.0, False)


@compiled
def add_transposed(into: int, a: int, b: int, shape: Shape, factor: float) -> None:
    _product(into, a, 1, shape[0], b, shape, factor, True)


@compiled
def transpose(into: int, a: int, size: int) -> None:
    for i in range(size):
        for j in range(size):
            doubles(into)[j * size + i] = doubles(a)[i * size + j]


@compiled
def copy(into: int, source: int, count: int) -> None:
    for i in range(count):
        doubles(into)[i] = doubles(source)[i]
