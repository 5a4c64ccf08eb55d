noinst_LTLIBRARIES += src/simd/libsimd.la
src_simd_libsimd_la_SOURCES = \
    src/simd/bins.c \
    src/simd/brief.c \
    src/simd/convert.c \
    src/simd/exact_sum.c \
    src/simd/fold.c \
    src/simd/fold.h \
    src/simd/format.h \
    src/simd/kernels.h \
    src/simd/lanes.h \
    src/simd/mode.h \
    src/simd/narrow.h \
    src/simd/onto.h \
    src/simd/operators.h \
    src/simd/scalar.c \
    src/simd/scaled.c \
    src/simd/scan.c \
    src/simd/simd.c src/simd/simd.h \
    src/simd/step.h \
    src/simd/subtotal.c \
    src/simd/total.c \
    src/simd/wide.c
src_simd_libsimd_la_CFLAGS = $(LIBRARY_CFLAGS)

if X86_64
# The vector loops again, for each further instruction set.
noinst_LTLIBRARIES += src/simd/libsimd_avx2.la src/simd/libsimd_avx512.la
src_simd_libsimd_la_LIBADD = src/simd/libsimd_avx2.la src/simd/libsimd_avx512.la

src_simd_libsimd_avx2_la_SOURCES = src/simd/bins.c src/simd/brief.c src/simd/convert.c \
    src/simd/scaled.c src/simd/total.c src/simd/wide.c
src_simd_libsimd_avx2_la_CFLAGS = $(LIBRARY_CFLAGS) -DSIMD_SET=avx2 -DSIMD_WIDTH=32 -mavx2 -mf16c

src_simd_libsimd_avx512_la_SOURCES = src/simd/bins.c src/simd/convert.c src/simd/scaled.c \
    src/simd/total.c src/simd/wide.c
src_simd_libsimd_avx512_la_CFLAGS = $(LIBRARY_CFLAGS) -DSIMD_SET=avx512 -DSIMD_WIDTH=64 \
    -mavx512f -mavx512bw -mavx512dq -mavx512vl -mf16c
else
src_simd_libsimd_la_LIBADD = -lm
endif
