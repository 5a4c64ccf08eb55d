# shellcheck shell=bash
# allfold-bench --check-machine
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

BENCH=$BUILD/tools/allfold-bench
CHECK=("$BENCH" --check-machine=10min --time 1ms)
FAULTY=(env "LD_PRELOAD=$BUILD/tests/programs/.libs/faulty_route.so" CUDA_VISIBLE_DEVICES=)
REWRITE=$BUILD/tests/programs/.libs/fake_rewrite.so
STAND_IN=(env "LD_PRELOAD=$REWRITE"
    "LD_LIBRARY_PATH=$PWD:$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")

# section TITLE: its rows go to the file `rows`, as NAME|SIZE|RESULT|TIMES|ROUTE. A time is t or -.
section() {
    awk -v title="$1" '
        function cell(from, width) { text = substr($0, from, width); gsub(/^ +| +$/, "", text); return text }
        $0 == title { inside = 1; getline; next }
        $0 == "" { inside = 0 }
        inside && /^[a-z]/ {
            times = cell(41, 22); gsub(/[0-9.]+/, "t", times); gsub(/ /, "", times)
            print cell(1, 20) "|" cell(22, 8) "|" cell(32, 9) "|" times "|" cell(65, 999)
        }' out >rows
    [[ -s rows ]] || fail "there is no section '$1'"
}

# both_sizes NAME REGEX: of what follows the size.
both_sizes() {
    [[ $(grep -Ec "^$1\|[^|]*\|$2$" rows) == 2 ]] || fail "'$1' is not twice $2: $(grep "^$1|" rows)"
}

# ran NAME ROUTE
ran() { both_sizes "$1" "right\|tt\|$2"; }

# not_run NAME REASON
not_run() { both_sizes "$1" "not run\|--\|$2"; }

# The verdict counts the rows that are shown.
passed() {
    local right not_run
    right=$(grep -Ec '^.{31}right ' out) not_run=$(grep -Ec '^.{31}not run ' out || true)
    has out "^Verdict: passed. $right rows right, 0 wrong, $not_run not run, in [0-9]+ s.$"
}

# ran_every_collective ROUTE [MOVES_ROUTE]
ran_every_collective() {
    local call
    for call in {,i}allreduce reduce{,-scatter,-scatter-block} {,ex}scan; do ran "$call" "$1"; done
    for call in bcast allgather{,v}; do ran "$call" "${2:-$1}"; done
}

runs_every_host_route() {
    local algorithm call
    launch 2 env CUDA_VISIBLE_DEVICES= ALLFOLD_HOST_CHUNK=64K ALLFOLD_HOST_ALGORITHM=tree "${CHECK[@]}"
    has out '^Allfold +[0-9]+\.[0-9]+'
    has out '^MPI +.*\(MPI [0-9]'
    has out '^settings +ALLFOLD_HOST_ALGORITHM=tree ALLFOLD_HOST_CHUNK=64K$'
    has out '^job +2 ranks on 1 node$'
    has out '^node +[^ ]+: 2 ranks on [0-9]+ CPU'
    section 'Host buffers, within each node'
    for algorithm in board whole sliced chain tree staged; do ran "host $algorithm" "host: $algorithm"; done
    ran exchange 'exchange: .*'
    ran_every_collective 'host: .*' '(host|mpi): .*'
    for call in bcast allgather{,v}; do
        has rows "^$call\|16 B\|.*\|host: (ring|board)$"
        has rows "^$call\|4 MiB\|.*\|mpi: two ranks"
    done
    has rows '^allreduce\|4 MiB\|right\|tt\|host: tree$'
    has rows '^barrier\|0 B\|right\|tt\|host'
    has out '^Host buffers, across nodes: not run, since the job has one node$'
    has out '^GPU buffers, within each node: not run, since no rank has a GPU$'
    passed
    ! grep allfold err || fail "Allfold has complained"
}

takes_one_rank() {
    launch 1 env CUDA_VISIBLE_DEVICES= "${CHECK[@]}"
    section 'Host buffers, within each node'
    not_run 'host chain' 'it needs 2 ranks on a node'
    ran allreduce 'host: copy'
    passed
}

does_not_pass_a_route_that_fell_back() {
    launch 2 env CUDA_VISIBLE_DEVICES= ALLFOLD_SHARED_MEMORY=0 "${CHECK[@]}"
    section 'Host buffers, within each node'
    not_run 'host sliced' 'it took exchange: the ranks have no shared memory'
    passed
}

# Of the two nodes in `out`, with 2 ranks and 1.
crossed_on_the_host() {
    has out '^job +3 ranks on 2 nodes$'
    has out '^node .*: 2 ranks on'
    has out '^node .*: 1 rank on'
    section 'Host buffers, within each node'
    ran 'host whole' 'host: whole \[2 of 3 ranks\]'
    section 'Host buffers, across nodes'
    ran 'nodes mpi' 'nodes: mpi'
    ran 'nodes exchange' 'nodes: exchange'
    ran exchange 'exchange: .*'
    ran allreduce 'nodes: mpi'
    passed
}

crosses_split_nodes() {
    launch 3 env CUDA_VISIBLE_DEVICES= ALLFOLD_SPLIT_NODE=2 "${CHECK[@]}"
    crossed_on_the_host
}

crosses_hosts() {
    local status=0
    CUDA_VISIBLE_DEVICES='' OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp \
        "$SOURCE/tests/nodes/hosts" 2,1 "${CHECK[@]}" >out 2>err || status=$?
    ((status != 77)) || { cat out && exit 77; }
    same $status 0
    has out '^node +test-host-1: 1 rank'
    crossed_on_the_host
}

catches_one_wrong_element() {
    TEST_FAULT=corrupts exits 1 "$MPIEXEC" -np 2 "${FAULTY[@]}" "${CHECK[@]}"
    section 'Host buffers, within each node'
    same "$(grep -v '|right|' rows)" 'host chain|4 MiB|WRONG|tt|host: chain'
    has out '^    wrong result from Allfold on rank 1: float SUM, element 349525 of 1048576'
    has out '^Verdict: FAILED. 34 rows right, 1 wrong, 0 not run'
}

blames_the_mpi_for_its_own_result() {
    TEST_FAULT=peer exits 1 "$MPIEXEC" -np 2 "${FAULTY[@]}" "${CHECK[@]}"
    section 'Host buffers, within each node'
    same "$(grep -v '|right|' rows)" 'host board|8 B|MPI WRONG|tt|host: board'
    has out '^Verdict: FAILED. .* 1 wrong \(1 by the MPI alone\)'
}

shows_where_it_crashed() {
    ! TEST_FAULT=crashes "$MPIEXEC" -np 2 "${FAULTY[@]}" "${CHECK[@]}" >out 2>err || fail "it passed"
    has out '^host chain +4 KiB +right'
    has out '^host chain +4 MiB'
    ! grep -E '^(host tree|Verdict)' out || fail "it went on"
}

ends_a_hang() {
    ! TEST_FAULT=hangs "$MPIEXEC" -np 2 "${FAULTY[@]}" "$BENCH" --check-machine=15 --time 1ms \
        >out 2>err || fail "it passed"
    has err "^allfold-bench: HUNG for 15 s in 'host chain' at 4 MiB \(Host buffers, within each node\)"
}

stops_when_the_time_is_up() {
    exits 1 "$MPIEXEC" -np 2 env CUDA_VISIBLE_DEVICES= "$BENCH" --check-machine=1us
    section 'Host buffers, within each node'
    same "$(cut -d '|' -f 3- rows | sort -u)" 'not run|--|the time is up'
    has out '^Verdict: FAILED. 0 rows right'
    has out '^There was no time for 35'
}

refuses_what_it_cannot_check() {
    local option setting
    for option in --tune --csv --memory=gpu --sizes=8 --mode=graph; do
        exits 2 "$BENCH" "$option" --check-machine
        has err "^allfold-bench: --check-machine takes --time and --seed, not ${option%=*}$"
    done
    exits 2 "$BENCH" --check-machine=soon
    has err "--check-machine: 'soon' is not a number of seconds"
    for setting in ALLFOLD_DISABLE=1 ALLFOLD_ROUTE=mpi ALLFOLD_COMPARE=1; do
        exits 1 "$MPIEXEC" -np 1 env "$setting" "${CHECK[@]}"
        has err "^allfold-bench: nothing to check: .*${setting%=*}"
        ! grep buffers, out || fail "it ran rows"
    done
}

# Those that need neither a second GPU nor MPS.
ran_on_one_gpu() {
    local mode
    section 'GPU buffers, within each node'
    ran gpu-via-host 'gpu-via-host.*'
    ran 'gpu-direct mapped' 'gpu-direct: mapped'
    ran gpu-workspace 'gpu-workspace.*'
    ran_every_collective 'gpu-.*'
    for mode in stream graph; do
        ran "$mode staged" 'gpu-stream: staged.*'
        ran "$mode mapped" 'gpu-stream: mapped'
    done
}

ran_slices() {
    ran 'gpu-direct slices' 'gpu-direct: mapped, one slice per GPU'
    ran 'stream slices' 'gpu-stream: mapped, one slice per GPU'
    ran 'graph slices' 'gpu-stream: mapped, one slice per GPU'
}

# The stand-in's memory faults if the MPI touches it. --bind-gpu reorders each rank's ordinals.
spreads_over_the_gpus_of_the_stand_in() {
    FAKE_CUDA_DEVICES=2 launch 2 "${STAND_IN[@]}" "$RUN" --bind-gpu "${CHECK[@]}"
    has out '^node .*: 2 ranks on .* and 2 of 2 GPUs .*driver for CUDA 1'
    has out '^GPU buffers +the MPI is not CUDA-aware'
    has out '^  0 +- +nv$'
    ran_on_one_gpu
    ran_slices
    ran 'stream push' 'gpu-stream: push'
    ran 'graph push' 'gpu-stream: push'
    passed
    has out ' 0 not run'
}

names_a_bad_link() {
    FAKE_CUDA_DEVICES=2 FAKE_CUDA_LINKS='*-*:lost-writes' ALLFOLD_GPU_PEER_LEVEL=any \
        launch 2 "${STAND_IN[@]}" "${CHECK[@]}"
    section 'GPU buffers, within each node'
    ran gpu-via-host 'gpu-via-host.*'
    not_run 'gpu-direct slices' 'it took gpu-via-host: a link between GPUs corrupted a test pattern'
    not_run 'graph mapped' 'it took waiting: a link between GPUs corrupted a test pattern'
    passed
}

says_that_ranks_share_one_of_several_gpus() {
    FAKE_CUDA_DEVICES=2 launch 2 "${STAND_IN[@]}" OMPI_COMM_WORLD_LOCAL_RANK=0 "${CHECK[@]}"
    has out '^node .* and 1 of 2 GPUs'
    has out 'All its ranks share one GPU'
    ran_on_one_gpu
    not_run 'gpu-direct slices' 'it needs ranks on 2 GPUs of a node'
    not_run 'graph push' 'it took gpu-stream: .*a GPU for each rank, or MPS\)'
    passed
}

# The third node has no GPU.
runs_every_engine_among_nodes_that_differ() {
    local engine job=("${STAND_IN[@]}" "LD_PRELOAD=$REWRITE:$BUILD/tests/nodes/.libs/gpu_mpi.so"
        TEST_MPI_VERSION=MVAPICH2 MV2_USE_CUDA=1 ALLFOLD_SPLIT_NODE=3)
    ln -s "$BUILD/tests/programs/.libs/libnccl.so.2" .
    launch 2 "${job[@]}" FAKE_CUDA_DEVICES=2 "${CHECK[@]}" \
        : -np 1 "${job[@]}" FAKE_CUDA_DEVICES=0 "${CHECK[@]}"
    has out '^node .* and 1 more: 1 rank on .* and 1 of 2 GPUs'
    has out '^node .*: 1 rank on .*; there is no GPU$'
    section 'GPU buffers, within each node'
    ran 'gpu-direct mapped' 'gpu-direct: mapped \[2 of 3 ranks\]'
    section 'GPU buffers, across nodes'
    for engine in mpi exchange mpi-gpu nccl; do
        ran "nodes $engine" "nodes: $engine(;.*)? \[2 of 3 ranks\]"
    done
    ran 'stream nccl' 'nodes: nccl .*'
    ran 'graph nccl' 'nodes: nccl .*'
    passed
}

# An empty file hides any NCCL. COMMAND...: comes before the benchmark.
crosses_without_gpu_engines() {
    touch libnccl.so.2
    ALLFOLD_SPLIT_NODE=2 launch 3 "$@" "${CHECK[@]}"
    section 'GPU buffers, across nodes'
    ran 'nodes mpi' 'nodes: mpi;.*'
    ran 'nodes exchange' 'nodes: exchange;.*'
    not_run 'nodes nccl' 'it took nodes: mpi; a rank could not load NCCL'
    not_run 'graph nccl' 'it took waiting: a rank could not load NCCL'
    crossed_on_the_host
}

names_the_engines_that_are_missing() {
    crosses_without_gpu_engines "${STAND_IN[@]}"
    section 'GPU buffers, across nodes'
    not_run 'nodes mpi-gpu' 'it took nodes: mpi; the MPI takes no GPU buffers'
}

runs_on_a_gpu() {
    launch 2 "${CHECK[@]}"
    cat out
    ran_on_one_gpu
    passed
}

runs_on_a_split_gpu() {
    ALLFOLD_SPLIT_GPU=2 launch 2 "${CHECK[@]}"
    cat out
    ran_on_one_gpu
    ran_slices
    passed
}

runs_on_a_gpu_across_split_nodes() {
    crosses_without_gpu_engines env "LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    cat out
}

"$@"
