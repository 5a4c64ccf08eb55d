MPI_TEST_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(CUDA_CPPFLAGS)
MPI_TEST_LIBS = tests/mpi/libharness.la tests/support/libreference.la tests/support/libgpu.la \
    $(MPI_LIBS)

check_LTLIBRARIES += tests/mpi/libharness.la
tests_mpi_libharness_la_SOURCES = \
    tests/mpi/buffer.c tests/mpi/buffer.h tests/mpi/exact.c tests/mpi/exact.h \
    tests/mpi/harness.c tests/mpi/harness.h tests/mpi/nodes.c tests/mpi/nodes.h \
    tests/mpi/stand_in.h tests/mpi/trial.c tests/mpi/trial.h tests/mpi/types.c tests/mpi/types.h \
    tests/mpi/usage.c tests/mpi/usage.h
tests_mpi_libharness_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_libharness_la_LIBADD = -lm

check_PROGRAMS += tests/mpi/behaviours
tests_mpi_behaviours_SOURCES = tests/mpi/errors.c tests/mpi/float_mode.c tests/mpi/footprint.c \
    tests/mpi/known_answers.c tests/mpi/optional_types.c \
    tests/mpi/passed_on.c tests/mpi/races.c tests/mpi/rules.c \
    tests/mpi/stress.c tests/mpi/stress.h tests/mpi/stress_laps.c \
    tests/mpi/thresholds.c tests/mpi/values.c
if HAVE_CUDA
tests_mpi_behaviours_SOURCES += tests/mpi/gpu_beside_mpi.c tests/mpi/gpu_busy.c \
    tests/mpi/gpu_contexts.c tests/mpi/gpu_frees.c tests/mpi/gpu_memory.c tests/mpi/gpu_vmm.c
endif
tests_mpi_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_behaviours_LDFLAGS = -no-install
tests_mpi_behaviours_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += tests/mpi/steady_state
tests_mpi_steady_state_SOURCES = tests/mpi/steady_state.c
tests_mpi_steady_state_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_steady_state_LDFLAGS = -no-install -export-dynamic
tests_mpi_steady_state_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += tests/mpi/own_pages
tests_mpi_own_pages_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_own_pages_LDFLAGS = -no-install -export-dynamic
tests_mpi_own_pages_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += tests/mpi/other_jobs
tests_mpi_other_jobs_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_other_jobs_LDFLAGS = -no-install
tests_mpi_other_jobs_LDADD = $(MPI_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/mpi/stand_in
tests_mpi_stand_in_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_stand_in_LDFLAGS = -no-install
tests_mpi_stand_in_LDADD = tests/faults/libimports.la $(MPI_TEST_LIBS)

# They use whichever libcuda.so.1 is loaded already.
check_LTLIBRARIES += tests/mpi/liblinked_lazily.la tests/mpi/liblinked_now.la
tests_mpi_liblinked_lazily_la_SOURCES = tests/mpi/linked.c
tests_mpi_liblinked_lazily_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_liblinked_lazily_la_LDFLAGS = -module -avoid-version -rpath /nowhere -Wl,-z,lazy
tests_mpi_liblinked_lazily_la_LIBADD = tests/fake_cuda/libcuda.la
tests_mpi_liblinked_now_la_SOURCES = tests/mpi/linked.c
tests_mpi_liblinked_now_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_liblinked_now_la_CFLAGS = $(AM_CFLAGS) -fno-plt
tests_mpi_liblinked_now_la_LDFLAGS = -module -avoid-version -rpath /nowhere -Wl,-z,relro,-z,now
tests_mpi_liblinked_now_la_LIBADD = tests/fake_cuda/libcuda.la
# Under the name of UCX's memory hooks.
check_LTLIBRARIES += tests/mpi/libucm_cuda.la
tests_mpi_libucm_cuda_la_SOURCES = tests/mpi/linked.c
tests_mpi_libucm_cuda_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_mpi_libucm_cuda_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_mpi_libucm_cuda_la_LIBADD = tests/fake_cuda/libcuda.la
endif

EXTRA_DIST += tests/mpi/cases.sh tests/mpi/launch
