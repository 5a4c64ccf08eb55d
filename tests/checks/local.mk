check_PROGRAMS += tests/checks/behaviours
tests_checks_behaviours_SOURCES = tests/checks/allreduce.c tests/checks/collectives.c \
    tests/checks/derived.c tests/checks/passed_on.c tests/checks/probe.c tests/checks/probe.h \
    tests/checks/report.c tests/checks/report.h
tests_checks_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_checks_behaviours_LDFLAGS = -no-install -export-dynamic
tests_checks_behaviours_LDADD = $(MPI_TEST_LIBS) -lm

EXTRA_DIST += tests/checks/cases.sh tests/checks/example.sh
