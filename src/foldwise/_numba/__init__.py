"""The kernel decorator and SIMD vectors. No other package imports Numba or llvmlite."""
