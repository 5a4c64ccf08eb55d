# shellcheck shell=bash
# MPI sessions beside MPI_Init. tests/languages has the same from Fortran.

# sessions_job NAME RANKS ARGUMENT...
sessions_job() {
    tagged mpich,openmpi5 \
        test_case "sessions/$1" "$SOURCE/tests/mpi/launch" "$2" --program ../sessions/behaviours \
        "${@:3}"
}

sessions_job across-nodes 2 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ROUTE=nodes \
    -- route=nodes a_sessions_groups_stay_apart
sessions_job checks-and-timeout 2 ALLFOLD_CHECK=nan ALLFOLD_TIMEOUT=100s \
    -- a_sessions_groups_stay_apart
sessions_job before-init 2 TEST_SESSION_FIRST=1 -- a_sessions_groups_stay_apart
