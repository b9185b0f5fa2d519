"""Prints the FLOP/s of OpenBLAS's own threaded dgemm: the median of three products of the given order."""

import array
import ctypes
import random
import statistics
import sys
import time

COLUMN_MAJOR = 102
NO_TRANSPOSE = 111


def rate(order: int) -> float:
    dgemm = ctypes.CDLL("libopenblas.so.0").cblas_dgemm
    column = array.array("d", (random.uniform(-1, 1) for _ in range(order + 1)))
    matrices = [column * order for _ in range(3)]
    a, b, c = (ctypes.c_void_p(matrix.buffer_info()[0]) for matrix in matrices)
    one = ctypes.c_double(1)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        dgemm(COLUMN_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, order, order, order, one, a, order, b, order, one, c, order)
        seconds.append(time.perf_counter() - start)
    return 2 * order**3 / statistics.median(seconds)


if __name__ == "__main__":
    print(rate(int(sys.argv[1])))
