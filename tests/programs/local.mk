# -rpath makes libtool build a shared library although it is never installed.
PRELOAD_LDFLAGS = -module -avoid-version -rpath /nowhere

check_LTLIBRARIES += tests/programs/faulty_allreduce.la
tests_programs_faulty_allreduce_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_programs_faulty_allreduce_la_LDFLAGS = $(PRELOAD_LDFLAGS)
tests_programs_faulty_allreduce_la_LIBADD = $(MPI_LIBS)

check_LTLIBRARIES += tests/programs/faulty_route.la
tests_programs_faulty_route_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_programs_faulty_route_la_LDFLAGS = $(PRELOAD_LDFLAGS)
tests_programs_faulty_route_la_LIBADD = $(MPI_LIBS)

if HAVE_CUDA
check_LTLIBRARIES += tests/programs/fake_rewrite.la
tests_programs_fake_rewrite_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_programs_fake_rewrite_la_LDFLAGS = $(PRELOAD_LDFLAGS)
tests_programs_fake_rewrite_la_LIBADD = tests/fake_cuda/libcuda.la

check_LTLIBRARIES += tests/programs/libnccl.la
tests_programs_libnccl_la_SOURCES = tests/programs/fake_nccl.c
tests_programs_libnccl_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_programs_libnccl_la_LDFLAGS = -rpath /nowhere -version-info 2
tests_programs_libnccl_la_LIBADD = tests/fake_cuda/libcuda.la tests/support/libreference.la
endif

EXTRA_DIST += tests/programs/cases.sh tests/programs/common.sh tests/programs/applications.sh \
    tests/programs/bench.sh tests/programs/bind.sh tests/programs/examples.sh tests/programs/package.sh \
    tests/programs/quickstart.sh tests/programs/run.sh tests/programs/summary.sh \
    tests/programs/figures.sh tests/programs/machine.sh
