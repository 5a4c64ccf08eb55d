EXTRA_DIST += tests/fake_cuda/README.md tests/fake_cuda/cases.sh

if HAVE_CUDA
check_LTLIBRARIES += tests/fake_cuda/libcuda.la
tests_fake_cuda_libcuda_la_SOURCES = tests/fake_cuda/fake_cuda.h \
    tests/fake_cuda/call.c tests/fake_cuda/call.h \
    tests/fake_cuda/capture.c tests/fake_cuda/capture.h \
    tests/fake_cuda/channel.c tests/fake_cuda/channel.h \
    tests/fake_cuda/context.c tests/fake_cuda/context.h \
    tests/fake_cuda/device.c tests/fake_cuda/device.h \
    tests/fake_cuda/graph.c tests/fake_cuda/graph.h \
    tests/fake_cuda/heap.c tests/fake_cuda/heap.h \
    tests/fake_cuda/kernel.c tests/fake_cuda/kernel.h \
    tests/fake_cuda/link.c tests/fake_cuda/link.h \
    tests/fake_cuda/object.c tests/fake_cuda/object.h \
    tests/fake_cuda/resident.c tests/fake_cuda/resident.h \
    tests/fake_cuda/space.c tests/fake_cuda/space.h \
    tests/fake_cuda/stream.c tests/fake_cuda/stream.h \
    tests/fake_cuda/work.c tests/fake_cuda/work.h \
    tests/fake_cuda/event.c tests/fake_cuda/host_function.c \
    tests/fake_cuda/memory_operation.c \
    tests/fake_cuda/copy.c tests/fake_cuda/ipc.c tests/fake_cuda/look_up.c \
    tests/fake_cuda/memory.c tests/fake_cuda/memory.h \
    tests/fake_cuda/module.c tests/fake_cuda/module.h tests/fake_cuda/pointer.c \
    tests/fake_cuda/totals.c tests/fake_cuda/totals.h \
    tests/fake_cuda/vmm.c tests/fake_cuda/vmm.h
tests_fake_cuda_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_fake_cuda_libcuda_la_LIBADD = tests/support/libreference.la -lm
# -rpath makes libtool build a shared library although it is never installed. As in the real
# driver, its own functions' addresses are not those of a preloaded library's.
tests_fake_cuda_libcuda_la_LDFLAGS = -rpath /nowhere -version-info 1 -no-undefined \
    -Wl,-Bsymbolic-functions \
    -export-symbols-regex '^(cu[A-Z]|fake_cuda_)'

check_PROGRAMS += tests/fake_cuda/test_strictness
tests_fake_cuda_test_strictness_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_fake_cuda_test_strictness_LDADD = tests/driver/libharness.la
tests_fake_cuda_test_strictness_LDFLAGS = -no-install

check_PROGRAMS += tests/fake_cuda/test_channels
tests_fake_cuda_test_channels_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_fake_cuda_test_channels_LDADD = tests/driver/libharness.la
tests_fake_cuda_test_channels_LDFLAGS = -no-install
endif
