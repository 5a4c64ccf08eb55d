# shellcheck shell=bash
# One job whose ranks make the same moves in Fortran, in C and with large counts.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

languages_meet() {
    local collective peer=$BUILD/tests/moves/peer
    if [[ $1 == USE_* ]]; then need_fortran_module "${1#USE_}"; else need_fortran; fi
    exits 0 "$fortran" -D"$1" -w -fallow-argument-mismatch "$SOURCE/tests/moves/moves.F90" -o moves \
        ${TEST_INSTRUMENT:+"$TEST_INSTRUMENT"}
    ALLFOLD_REPORT=1 launch 1 "$RUN" ./moves : -np 1 "$RUN" "$peer" : -np 1 "$RUN" "$peer" large
    for collective in Barrier Bcast Allgather Allgatherv; do
        same "$collective $(calls_on host "MPI_$collective,")" "$collective 3"
    done
}

"$@"
