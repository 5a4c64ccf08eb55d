check_PROGRAMS += tests/timeout/behaviours
tests_timeout_behaviours_SOURCES = tests/timeout/culprit.h tests/timeout/harmless.c \
    tests/timeout/in_the_mpi.c tests/timeout/mismatches.c tests/timeout/stalls.c \
    tests/timeout/stops.c tests/timeout/unreaped.c
tests_timeout_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_timeout_behaviours_LDFLAGS = -no-install -export-dynamic
tests_timeout_behaviours_LDADD = tests/faults/libimports.la $(MPI_TEST_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += tests/timeout/test_missing
tests_timeout_test_missing_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_timeout_test_missing_LDFLAGS = -no-install
tests_timeout_test_missing_LDADD = src/libruntime.la $(CMOCKA_LIBS)
endif

EXTRA_DIST += tests/timeout/cases.sh tests/timeout/escapes.cc tests/timeout/escapes.sh
