EXTRA_DIST += tests/tuning/cases.sh tests/tuning/fuzz.sh tests/tuning/fuzz_settings.c \
    tests/tuning/tune.sh

check_LTLIBRARIES += tests/tuning/libthresholds.la
tests_tuning_libthresholds_la_SOURCES = tests/tuning/thresholds.c tests/tuning/thresholds.h

check_PROGRAMS += tests/tuning/behaviours
tests_tuning_behaviours_SOURCES = tests/tuning/any_value.c tests/tuning/set.c
tests_tuning_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_tuning_behaviours_LDFLAGS = -no-install
tests_tuning_behaviours_LDADD = tests/tuning/libthresholds.la src/libruntime.la liballfold.la \
    $(MPI_TEST_LIBS)

check_PROGRAMS += tests/tuning/check_page
tests_tuning_check_page_LDFLAGS = -no-install
tests_tuning_check_page_LDADD = src/libruntime.la

if HAVE_CMOCKA
check_PROGRAMS += tests/tuning/test_plans
tests_tuning_test_plans_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_tuning_test_plans_LDFLAGS = -no-install
tests_tuning_test_plans_LDADD = tests/tuning/libthresholds.la src/libruntime.la \
    tests/support/libreference.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/tuning/test_verdict
tests_tuning_test_verdict_SOURCES = tests/tuning/test_verdict.c tools/bench/tune_verdict.c
tests_tuning_test_verdict_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_tuning_test_verdict_LDFLAGS = -no-install
tests_tuning_test_verdict_LDADD = $(CMOCKA_LIBS) -lm

check_PROGRAMS += tests/tuning/test_search
tests_tuning_test_search_SOURCES = tests/tuning/test_search.c tools/bench/tune_knobs.c \
    tools/bench/tune_search.c tools/bench/tune_verdict.c
tests_tuning_test_search_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_tuning_test_search_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_tuning_test_search_LDFLAGS = -no-install
tests_tuning_test_search_LDADD = src/libruntime.la tests/support/libreference.la $(CMOCKA_LIBS) -lm
endif
