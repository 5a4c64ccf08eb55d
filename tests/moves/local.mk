check_PROGRAMS += tests/moves/behaviours
tests_moves_behaviours_SOURCES = tests/moves/errors.c tests/moves/launches.c tests/moves/moves.c \
    tests/moves/moves.h tests/moves/order.c tests/moves/results.c
tests_moves_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_moves_behaviours_LDFLAGS = -no-install
tests_moves_behaviours_LDADD = $(MPI_TEST_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/moves/claims_awareness
tests_moves_claims_awareness_SOURCES = tests/moves/moves.c tests/moves/results.c \
    tests/staging/claims_awareness.c
tests_moves_claims_awareness_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_moves_claims_awareness_LDFLAGS = -no-install -export-dynamic
tests_moves_claims_awareness_LDADD = $(MPI_TEST_LIBS)
endif

check_PROGRAMS += tests/moves/peer
tests_moves_peer_SOURCES = tests/moves/peer.c
tests_moves_peer_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
tests_moves_peer_LDFLAGS = -no-install
tests_moves_peer_LDADD = $(MPI_LIBS)

EXTRA_DIST += tests/moves/cases.sh tests/moves/languages.sh tests/moves/moves.F90
