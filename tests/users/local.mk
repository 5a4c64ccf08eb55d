check_PROGRAMS += tests/users/behaviours
tests_users_behaviours_SOURCES = tests/users/behaviours.c tests/users/requests.c \
    tests/users/trial.c tests/users/trial.h
tests_users_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_users_behaviours_LDFLAGS = -no-install -export-dynamic
tests_users_behaviours_LDADD = $(MPI_TEST_LIBS) -lm

EXTRA_DIST += tests/users/cases.sh
