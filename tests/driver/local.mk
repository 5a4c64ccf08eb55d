EXTRA_DIST += tests/driver/cases.sh

if HAVE_CUDA
check_LTLIBRARIES += tests/driver/libharness.la
tests_driver_libharness_la_SOURCES = tests/driver/harness.c tests/driver/harness.h \
    tests/driver/steps.c tests/driver/steps.h
tests_driver_libharness_la_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_libharness_la_LIBADD = tests/support/libgpu.la device/libkernels.la

DRIVER_TEST_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)

check_PROGRAMS += tests/driver/test_pointers
tests_driver_test_pointers_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_pointers_LDADD = tests/driver/libharness.la
tests_driver_test_pointers_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_ipc
tests_driver_test_ipc_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_ipc_LDADD = tests/driver/libharness.la
tests_driver_test_ipc_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_vmm
tests_driver_test_vmm_SOURCES = tests/driver/test_vmm.c src/shm/fd_socket.c
tests_driver_test_vmm_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_vmm_LDADD = tests/driver/libharness.la
tests_driver_test_vmm_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_reset
tests_driver_test_reset_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_reset_LDADD = tests/driver/libharness.la
tests_driver_test_reset_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_streams
tests_driver_test_streams_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_streams_LDADD = tests/driver/libharness.la
tests_driver_test_streams_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_graphs
tests_driver_test_graphs_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_graphs_LDADD = tests/driver/libharness.la
tests_driver_test_graphs_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_kernels
tests_driver_test_kernels_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_kernels_LDADD = tests/driver/libharness.la
tests_driver_test_kernels_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_runtime
tests_driver_test_runtime_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS)
tests_driver_test_runtime_LDADD = tests/driver/libharness.la $(DEVICE_RUNTIME_LIBS)
tests_driver_test_runtime_LDFLAGS = -no-install

check_PROGRAMS += tests/driver/test_beside_mpi
tests_driver_test_beside_mpi_CPPFLAGS = $(DRIVER_TEST_CPPFLAGS) $(MPI_CPPFLAGS)
tests_driver_test_beside_mpi_LDADD = tests/driver/libharness.la $(MPI_LIBS)
tests_driver_test_beside_mpi_LDFLAGS = -no-install
endif
