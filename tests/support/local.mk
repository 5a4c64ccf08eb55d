check_LTLIBRARIES += tests/support/libreference.la
tests_support_libreference_la_SOURCES = tests/support/reference.c tests/support/reference.h \
    tests/support/reference_api.c tests/support/reference_fill.c tests/support/reference_scalar.h \
    tests/support/reference_total.c
tests_support_libreference_la_LIBADD = -lm

check_LTLIBRARIES += tests/support/libgpu.la
tests_support_libgpu_la_SOURCES = tests/support/gpu.c tests/support/gpu.h \
    tests/support/gpu_driver.c tests/support/gpu_driver.h \
    tests/support/resident.c tests/support/resident.h
tests_support_libgpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
