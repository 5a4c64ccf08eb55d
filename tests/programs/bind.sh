# shellcheck shell=bash
# allfold-run --bind-gpu, on the stand-in driver and the machines of tests/machines
# shellcheck disable=SC2016 # the started shell expands these
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

unset CUDA_VISIBLE_DEVICES HWLOC_SYNTHETIC "${!SLURM_@}"
export LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export FAKE_CUDA_DEVICES=4
SHOW=(--bind-gpu sh -c 'echo "${CUDA_VISIBLE_DEVICES-unset}"')

# Only the ranks get HWLOC_XMLFILE, since the launchers use hwloc too.
machine() {
    "$BUILD/tests/machines/describe" "$1" >machine.xml
    BOUND=(env "HWLOC_XMLFILE=$work/machine.xml" "$RUN" "${SHOW[@]}")
}

# The lines of `out`, with each UUID of tests/machines/cards.h as its card's digit.
orders() { sed -E 's/GPU-ca4d000(.)-0102-0304-0506-0708090a0bfc,?/\1/g' out | xargs; }

sorted_orders() { orders | xargs -n 1 | sort | xargs; }

# as_ranks RANKS COMMAND...: all at once, as srun would start them, with the output in their order.
# Only the first `present` of them, if that is set.
as_ranks() {
    local rank pids=()
    for ((rank = 0; rank < ${present:-$1}; rank++)); do
        SLURM_JOB_ID=$work SLURM_STEP_ID=0 SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=$1 \
            SLURM_LOCALID=$rank "${@:2}" >"out$rank" 2>"err$rank" &
        pids+=($!)
    done
    : >out 2>err
    for rank in "${!pids[@]}"; do
        wait "${pids[rank]}" || fail "rank $rank has failed: $(cat "err$rank")"
        cat "out$rank" >>out
        cat "err$rank" >>err
    done
}

# Put before a command, with a word for each local rank: its CUDA_VISIBLE_DEVICES, or its CPUs.
OWN_WORD='words=($0); word=${words[${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-$SLURM_LOCALID}}]}'
SEEING=(bash -c "$OWN_WORD"'; [[ $word == all ]] || export CUDA_VISIBLE_DEVICES=$word; exec "$@"')
ON_CPUS=(bash -c "$OWN_WORD"'; exec taskset -c "$word" "$@"')

spreads_under() {
    machine one-sided
    exits 0 "$1" -np 4 "${BOUND[@]}"
    same "$(sorted_orders)" "0123 1230 2301 3012"
    exits 0 "$1" -np 2 "${BOUND[@]}"
    same "$(sorted_orders)" "0123 2301"
    FAKE_CUDA_DEVICES=2 exits 0 "$1" -np 4 "${BOUND[@]}"
    same "$(sorted_orders)" "01 01 10 10"
    exits 0 "$1" -np 4 "${SEEING[@]}" '0,1 2,3 2,3 0,1' "${BOUND[@]}"
    same "$(sorted_orders)" "01 10 23 32"
    exits 0 "$1" -np 4 "${SEEING[@]}" '0,1 0,1 2,3 2,3' "${BOUND[@]}"
    same "$(sorted_orders)" "01 10 23 32"
    exits 0 "$1" -np 2 "${SEEING[@]}" '0,1 0' "${BOUND[@]}"
    same "$(sorted_orders)" "0 10"
}

spreads_the_ranks_of_the_mpi() { spreads_under "$MPIEXEC"; }

spreads_the_ranks_of_mpich() {
    command -v mpiexec.mpich >/dev/null || skip "needs mpiexec.mpich"
    spreads_under mpiexec.mpich
}

spreads_the_ranks_of_srun() {
    machine two-packages
    as_ranks 4 "${SEEING[@]}" '0,1 2,3 0,1 2,3' "${BOUND[@]}"
    same "$(orders)" "01 23 10 32"
    as_ranks 5 "${SEEING[@]}" 'all 0,1,2 -1 1,0 0' "${BOUND[@]}"
    same "$(sed 3d out | cut -c 1,12 | xargs)" "G3 G2 G1 0"
    same "$(cat err)" ""
}

goes_on_without_a_rank_that_never_comes() {
    machine two-packages
    present=4 as_ranks 5 "${SEEING[@]}" '0,1 2,3 0,1 2,3' "${BOUND[@]}"
    same "$(orders)" "01 32 10 23"
    warns_once 'not all 5 ranks of the node have come'
    MPI_LOCALRANKID=1 exits 0 "${BOUND[@]}" # of an unknown job
    same "$(orders)$(cat err)" 1230
}

# CPU 0 is the first core of the first package, and CPU 1 that of the second.
takes_the_nearest_gpu() {
    { taskset -c 0 true && taskset -c 1 true; } 2>/dev/null || skip "needs CPUs 0 and 1"
    machine two-packages
    as_ranks 1 taskset -c 1 "${BOUND[@]}"
    same "$(orders)" 2301
    as_ranks 4 "${ON_CPUS[@]}" '0 1 0 1' "${BOUND[@]}"
    same "$(orders)" "0123 2301 1230 3012"
    as_ranks 4 "${ON_CPUS[@]}" '1 1 0,1 0' "${BOUND[@]}"
    same "$(orders)" "2301 3012 0123 1230"
}

keeps_to_the_visible_gpus() {
    machine one-sided
    CUDA_VISIBLE_DEVICES=3,GPU-ca4d0001 as_ranks 3 "${BOUND[@]}"
    same "$(orders)" "13 13 31"
    CUDA_VISIBLE_DEVICES=2 as_ranks 2 "${BOUND[@]}"
    same "$(xargs <out)" "2 2"
    same "$(cat err)" ""
}

orders_by_address_not_by_ordinal() {
    machine one-sided
    FAKE_CUDA_PCI_BUSES=40,10,30,20 as_ranks 4 "${BOUND[@]}"
    same "$(orders)" "1320 3201 2013 0132"
}

warns_once() {
    has err "^allfold-run: --bind-gpu: $1"
    same "$(grep -c ^allfold err)" 1
}

warns_once_of_a_poor_topology() {
    machine one-sided
    FAKE_CUDA_PCI_BUSES=7 as_ranks 4 "${BOUND[@]}"
    warns_once 'hwloc does not know the GPU at PCI address 0000:07:00'
    same "$(orders | wc -w) $(cut -c 1-12 out | sort -u | wc -l)" "4 4"
    echo 'not a topology' >machine.xml
    as_ranks 4 "${BOUND[@]}"
    warns_once ".*/machine.xml' is not a topology"
    same "$(orders)" "0123 1230 2301 3012"
}

warns_once_without_a_gpu() {
    FAKE_CUDA_DEVICES=0 as_ranks 2 "$RUN" "${SHOW[@]}"
    warns_once 'there is no GPU;'
    same "$(orders)" "unset unset"
    CUDA_VISIBLE_DEVICES=-1 as_ranks 2 "$RUN" "${SHOW[@]}"
    warns_once "there is no GPU in CUDA_VISIBLE_DEVICES='-1'"
    same "$(xargs <out)" "-1 -1"
    MPI_LOCALRANKID=1 FAKE_CUDA_FAIL=cuDeviceGetUuid:3 exits 0 "$RUN" "${SHOW[@]}"
    warns_once 'the CUDA driver cannot list the GPUs \(CUDA_ERROR_UNKNOWN\)'
    same "$(orders)" unset
}

leaves_no_trace_in_the_program() {
    local look='ls /proc/$$/fd; cat; grep -c libcuda /proc/$$/maps; exit 42'
    machine two-packages
    export MPI_LOCALRANKID=1 HWLOC_XMLFILE=machine.xml
    exits 42 "$RUN" sh -c "$look" <<<input
    mv out plain
    exits 42 "$RUN" --bind-gpu -- sh -c "$look" <<<input
    same "$(cat out err)" "$(cat plain)"
}

# With no file, so that hwloc discovers the real machine.
starts_no_back_end_that_makes_contexts() {
    unset HWLOC_XMLFILE
    HWLOC_COMPONENTS_VERBOSE=1 as_ranks 1 "$RUN" "${SHOW[@]}"
    grep 'Final list of enabled' err >enabled || fail "hwloc lists no back end"
    has enabled linux
    same "$(grep -Eow 'cuda|opencl|gl|rsmi|levelzero' enabled)" ""
}

works_when_installed() {
    [[ -f $BUILD/Makefile && -d $BUILD/src ]] || skip "needs the whole build folder"
    exits 0 make -s -C "$BUILD" install-exec DESTDIR="$work/root"
    RUN=$(find "$work/root" -name allfold-run)
    machine one-sided
    as_ranks 2 "${BOUND[@]}"
    same "$(orders)" "0123 2301"
    find root -name order-gpus -exec cp /bin/true {} \;
    exits 126 "${BOUND[@]}"
    has err 'order-gpus gave no answer'
    find root -name order-gpus -delete
    exits 127 "${BOUND[@]}"
    has err 'the helper for --bind-gpu is missing'
}

explains_a_missing_or_bad_rank() {
    exits 0 "$RUN" "${SHOW[@]}"
    warns_once 'there is no local rank'
    same "$(orders)" unset
    SLURM_LOCALID=%s exits 125 "$RUN" "${SHOW[@]}"
    warns_once "SLURM_LOCALID='%s'"
    same "$(cat out)" ""
    exits 125 "$RUN" --bind-gpu
    has err 'no program given'
}

costs_nothing_unless_asked() {
    exits 0 readelf -d "$RUN"
    has out 'NEEDED.*libc\.so'
    same "$(grep -E 'NEEDED.*(hwloc|mpi|cuda)' out)" ""
}

"$@"
