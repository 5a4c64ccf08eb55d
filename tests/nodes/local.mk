tests_mpi_behaviours_SOURCES += tests/nodes/choice.c tests/nodes/gpu_engines.c \
    tests/nodes/on_gpus.c tests/nodes/rounding.c tests/nodes/shapes.c

if HAVE_CUDA
check_LTLIBRARIES += tests/nodes/gpu_mpi.la
tests_nodes_gpu_mpi_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_nodes_gpu_mpi_la_LDFLAGS = $(PRELOAD_LDFLAGS)
tests_nodes_gpu_mpi_la_LIBADD = tests/fake_cuda/libcuda.la $(MPI_LIBS)
endif

EXTRA_DIST += tests/nodes/bench.sh tests/nodes/cases.sh tests/nodes/hosts tests/nodes/identity.c \
    tests/nodes/nccl.sh tests/nodes/other_vendor.sh tests/nodes/traffic.sh
