check_PROGRAMS += tests/requests/behaviours
tests_requests_behaviours_SOURCES = tests/requests/errors.c tests/requests/orders.c
if HAVE_CUDA
tests_requests_behaviours_SOURCES += tests/requests/default_stream.c tests/streams/hold.c
endif
tests_requests_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_requests_behaviours_LDFLAGS = -no-install
tests_requests_behaviours_LDADD = $(MPI_TEST_LIBS) -lm

check_LTLIBRARIES += tests/requests/libahead.la
tests_requests_libahead_la_SOURCES = tests/requests/ahead.c
tests_requests_libahead_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_requests_libahead_la_LDFLAGS = -module -avoid-version -rpath /nowhere

# Only its name matters.
check_LTLIBRARIES += tests/requests/libamdhip64.la
tests_requests_libamdhip64_la_SOURCES = tests/requests/ahead.c
tests_requests_libamdhip64_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_requests_libamdhip64_la_LDFLAGS = -module -avoid-version -rpath /nowhere

EXTRA_DIST += tests/requests/cases.sh tests/requests/forms.F90 tests/requests/forms.py \
    tests/requests/languages.sh
