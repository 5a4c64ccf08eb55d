EXTRA_DIST += tests/streams/cases.sh tests/streams/cooperative.cu \
    tests/streams/graph_memory.cu tests/streams/in_kernels.cu \
    tests/streams/kernels.cuh tests/streams/memcheck.sh tests/streams/stress.cu

if HAVE_CUDA
check_PROGRAMS += tests/streams/behaviours
tests_streams_behaviours_SOURCES = tests/streams/call.c tests/streams/call.h \
    tests/streams/checks.c tests/streams/driver_calls.c tests/streams/errors.c \
    tests/streams/graphs.c tests/streams/hold.c tests/streams/hold.h tests/streams/in_flight.c \
    tests/streams/in_place.c tests/streams/nccl.c tests/streams/order.c tests/streams/sharing.c \
    tests/streams/stalls.c tests/streams/values.c tests/streams/way.c tests/streams/way.h \
    tests/streams/whole_card.c tests/timeout/unreaped.c
tests_streams_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_streams_behaviours_LDFLAGS = -no-install
tests_streams_behaviours_LDADD = liballfold.la $(MPI_TEST_LIBS) -lm

stream_test_objects = tests/streams/graph_memory_cuda.o tests/streams/in_kernels_cuda.o \
    tests/streams/cooperative_cuda.o tests/streams/stress_cuda.o
check_PROGRAMS += tests/streams/kernels
tests_streams_kernels_SOURCES = tests/streams/way.c tests/streams/way.h
tests_streams_kernels_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_streams_kernels_LDFLAGS = -no-install
tests_streams_kernels_LDADD = $(stream_test_objects) liballfold.la $(MPI_TEST_LIBS) \
    $(DEVICE_RUNTIME_LIBS)
EXTRA_tests_streams_kernels_DEPENDENCIES = $(stream_test_objects)

$(stream_test_objects): %_cuda.o: %.cu tests/streams/kernels.cuh tests/streams/way.h \
    tests/mpi/buffer.h tests/mpi/harness.h mpi/allfold.h $(DEVICE_CUH) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) $(NVCC_ARCH) $(NVCCFLAGS) $(MPI_CPPFLAGS) \
	    -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -c -o $@ $<
CLEANFILES += $(stream_test_objects)
endif
