check_PROGRAMS += tests/staging/behaviours
tests_staging_behaviours_SOURCES = tests/staging/aware.c tests/staging/local.c \
    tests/staging/nonblocking.c tests/staging/passed_on.c
tests_staging_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_staging_behaviours_LDFLAGS = -no-install
tests_staging_behaviours_LDADD = $(MPI_TEST_LIBS) -lm

if HAVE_CUDA
check_PROGRAMS += tests/staging/claims_awareness
tests_staging_claims_awareness_SOURCES = tests/staging/aware.c tests/staging/claims_awareness.c
tests_staging_claims_awareness_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_staging_claims_awareness_LDFLAGS = -no-install -export-dynamic
tests_staging_claims_awareness_LDADD = $(MPI_TEST_LIBS)
endif

EXTRA_DIST += tests/staging/cases.sh tests/staging/fortran.sh tests/staging/requests.F90
