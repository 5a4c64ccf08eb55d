check_PROGRAMS += tests/report/behaviours
tests_report_behaviours_SOURCES = tests/report/calls.c tests/report/other_calls.c
tests_report_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_report_behaviours_LDFLAGS = -no-install
tests_report_behaviours_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += tests/report/made_up
tests_report_made_up_LDFLAGS = -no-install
tests_report_made_up_LDADD = src/libruntime.la
if HAVE_CUDA
tests_report_made_up_LDADD += device/libkernels.la
endif

check_PROGRAMS += tests/report/estimates
tests_report_estimates_LDFLAGS = -no-install
tests_report_estimates_LDADD = src/libruntime.la

check_LTLIBRARIES += tests/report/slow_mpi.la
tests_report_slow_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_report_slow_mpi_la_LDFLAGS = $(PRELOAD_LDFLAGS)
tests_report_slow_mpi_la_LIBADD = $(MPI_LIBS)

check_PROGRAMS += tests/report/signals
tests_report_signals_LDFLAGS = -no-install
tests_report_signals_LDADD = src/libruntime.la

# Linked, so that the job that it spawns has Allfold too.
check_PROGRAMS += tests/report/two_jobs
tests_report_two_jobs_SOURCES = tests/mpi/other_jobs.c
tests_report_two_jobs_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_report_two_jobs_LDFLAGS = -no-install
tests_report_two_jobs_LDADD = liballfold.la $(MPI_LIBS)

if HAVE_NVTX
check_LTLIBRARIES += tests/report/profiler.la
tests_report_profiler_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_report_profiler_la_LDFLAGS = $(PRELOAD_LDFLAGS)
endif

EXTRA_DIST += tests/report/cases.sh tests/report/check.py
