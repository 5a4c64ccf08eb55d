# shellcheck shell=bash
# C++ is compiled here, not by make, so that the build needs no such compiler.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

"$MPICC" -fsyntax-only -x c++ /dev/null 2>/dev/null || skip "needs a C++ compiler"
exits 0 "$MPICC" -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "$SOURCE/tests/timeout/escapes.cc" \
    -o escapes -lstdc++
launch 2 "$RUN" --timeout 1s ./escapes
# MPICH's output is unbuffered, so the ranks' lines can run together.
same "$(grep -o 'caught\|jumped' out | sort | xargs)" 'caught caught jumped jumped'
! grep allfold: err || fail "a deadline has outlived its call"
