check_PROGRAMS += tests/info/job
tests_info_job_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_info_job_LDFLAGS = -no-install
tests_info_job_LDADD = tools/bench/libnames.la tools/common/libcommon.la tests/support/libgpu.la \
    liballfold.la $(MPI_LIBS) -lm

check_LTLIBRARIES += tests/info/count_contexts.la
tests_info_count_contexts_la_LDFLAGS = $(PRELOAD_LDFLAGS)

EXTRA_DIST += tests/info/cases.sh tests/info/explain.sh tests/info/machine.sh tests/info/manual.sh
