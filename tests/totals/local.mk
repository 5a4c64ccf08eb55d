EXTRA_DIST += tests/totals/bench_gpu.cu tests/totals/cases.sh tests/totals/fsum.py \
    tests/totals/module.F90 tests/totals/totals.sh

check_PROGRAMS += tests/totals/behaviours
tests_totals_behaviours_SOURCES = tests/totals/blocking.c tests/totals/trial.c tests/totals/trial.h
tests_totals_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_totals_behaviours_LDFLAGS = -no-install
tests_totals_behaviours_LDADD = liballfold.la $(MPI_TEST_LIBS) -lm

check_PROGRAMS += tests/totals/bench
tests_totals_bench_SOURCES = tests/totals/bench.c tests/totals/bench.h
tests_totals_bench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_totals_bench_LDFLAGS = -no-install
tests_totals_bench_LDADD = $(totals_bench_gpu) liballfold.la tests/support/libreference.la \
    $(MPI_LIBS) $(DEVICE_RUNTIME_LIBS) -lm
EXTRA_tests_totals_bench_DEPENDENCIES = $(totals_bench_gpu)

if HAVE_CUDA
tests_totals_behaviours_SOURCES += tests/totals/streams.c tests/streams/call.c tests/streams/way.c

totals_bench_gpu = tests/totals/bench_gpu.o
CLEANFILES += tests/totals/bench_gpu.o
tests/totals/bench_gpu.o: tests/totals/bench_gpu.cu tests/totals/bench.h mpi/allfold.h config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) $(NVCC_ARCH) $(NVCCFLAGS) $(MPI_CPPFLAGS) \
	    -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -c -o $@ $(srcdir)/tests/totals/bench_gpu.cu
endif
