# shellcheck shell=bash
# The solver and --bind-gpu under a real srun. Run it through tests/slurm/cluster.
# shellcheck disable=SC2016 # the started shell expands these
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

need_test_cluster
unset CUDA_VISIBLE_DEVICES HWLOC_SYNTHETIC
CG=$BUILD/examples/cg/cg

solver_takes_the_host_route() {
    local ranks calls
    for ranks in 2 4; do
        exits 0 srun --mpi="$SRUN_PROTOCOL" -n $ranks "$RUN" --report "$CG" 24
        same "$(grep ^grid out | xargs)" "grid 24 x 24, $ranks ranks, on the host"
        awk '$1 == "error" { right = $2 < 1e-7 } END { exit !right }' out || fail "a wrong solution"
        has err "^allfold: report on cg: $ranks ranks"
        calls=$(awk '$1 == "allreduce" { print $5 }' out)
        ((calls > 0)) || fail "the solver counts no calls"
        same "$(calls_on host)" $((ranks * calls))
    done
}

# Only the ranks get HWLOC_XMLFILE, since the launchers use hwloc too.
use_four_stand_in_gpus() {
    "$BUILD/tests/machines/describe" one-sided >machine.xml
    BOUND=(env "LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        FAKE_CUDA_DEVICES=4 "HWLOC_XMLFILE=$work/machine.xml" "$RUN" --bind-gpu)
}

# spreads ORDERS LAUNCHER...: a word for each rank in turn, with its cards' digits as in cards.h.
spreads() {
    exits 0 "${@:2}" "${BOUND[@]}" sh -c \
        'echo "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}} $CUDA_VISIBLE_DEVICES"'
    same "$(sort -n out | sed -E 's/^[0-9]+ //; s/GPU-ca4d000(.)[^,]*,?/\1/g' | xargs)" "$1"
    same "$(grep ^allfold err)" ""
}

# Two ranks that knew only their own numbers would take cards 0 and 1.
ranks_spread_over_the_gpus() {
    spreads "0123 1230 2301 3012" srun -n 4
    spreads "0123 2301" srun -n 2
}

ranks_keep_to_the_gpus_that_slurm_gives() {
    spreads "01 01 10 10" srun -n 4 --gpus=2
    spreads "0 1 2 3" srun -n 4 --gpus-per-task=1
    spreads "01 23 32 10" srun -n 4 --gpus=4 --gpu-bind=mask_gpu:0x3,0xc,0xc,0x3
}

a_step_counts_its_own_ranks_not_the_jobs() { spreads "0123 2301" salloc -n 8 srun -n 2; }

# Its ranks all inherit SLURM_LOCALID=0.
an_mpiexec_within_a_step_overrules_slurm() {
    spreads "0123 2301" srun -n 1 --overlap "$MPIEXEC" -np 2
}

bound_ranks_are_still_one_job() {
    exits 0 srun --mpi="$SRUN_PROTOCOL" -n 2 "${BOUND[@]}" --report "$CG" 24
    has err '^allfold: report on cg: 2 ranks'
    same "$(grep ^allfold-run err)" ""
}

check() {
    echo "$1"
    "$1"
}

check solver_takes_the_host_route
if [[ $HAVE_CUDA != yes ]]; then
    echo "built without CUDA, so there is no stand-in driver for --bind-gpu"
    exit 0
fi
use_four_stand_in_gpus
check ranks_spread_over_the_gpus
check ranks_keep_to_the_gpus_that_slurm_gives
check a_step_counts_its_own_ranks_not_the_jobs
check an_mpiexec_within_a_step_overrules_slurm
check bound_ranks_are_still_one_job
