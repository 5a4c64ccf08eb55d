# shellcheck shell=bash
# allfold-info --explain against the routes of real jobs. A CALL is COLLECTIVE TYPE OP MEMORY and
# yes or no, for in place.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

unset "${!ALLFOLD_@}" CUDA_VISIBLE_DEVICES HWLOC_SYNTHETIC OMP_NUM_THREADS
# As in tests/mpi/launch. Unbound ranks have all the cores that nproc counts.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_opal_cuda_support=0 OMPI_MCA_accelerator=null
LARGEST=$((4 << 20))
MACHINE=()

# job RANKS GPUS [SETTING | --OPTION=VALUE]...: begins one. The options are for allfold-info; with
# --nodes, the job splits this machine.
job() {
    local word
    ranks=$1 gpus=$2 settings=("${MACHINE[@]}") options=("--cores=$(nproc)") split=()
    for word in "${@:3}"; do
        [[ $word == --* ]] && options+=("$word") || settings+=("$word")
        [[ $word != --nodes=* ]] || split=("ALLFOLD_SPLIT_NODE=${word#*=}")
    done
    : >calls
    : >expected
}

# explain CALL BYTES SECTION: prints its lines as "NUMBER ROUTE: DETAIL".
explain() {
    local more=()
    [[ $5 == no ]] || more+=(--in-place)
    [[ $4 == host ]] || more+=("--gpus=$gpus")
    exits 0 env "${settings[@]}" "$BUILD/tools/allfold-info" --explain --ranks "$ranks" \
        "${options[@]}" "${more[@]}" --collective "$1" --type "$2" --op "$3" --memory "$4" --size "$6"
    sed -En "/^$7/,/^$/{s/^  every call/  from call 1/; s/ B  /  /; s/ ([KMG]i)B  /\1  /
        s/^  from (call )?([0-9KMGi]+) +/\2 /p}" out | numfmt --from=auto | grep . ||
        fail "no section '$7'"
}

# steadily CALL BYTES PATH: enough calls to earn a mapping, and then the workspace.
steadily() {
    local calls=$((2 + (4 << 20) / ((128 << 10) + $6)))
    [[ $4 != host ]] || calls=1
    echo "${*:1:6} $calls" >>calls
    echo "in the end ${*:7}" >>expected
}

# edges CALL: the sizes on both sides of each change of route.
edges() {
    local bytes decision below=
    explain "$@" 1M 'By size' >ladder
    while read -r bytes decision && ((bytes <= LARGEST)); do
        [[ -z $below ]] || steadily "$@" $((bytes - 1)) "$below"
        steadily "$@" "$bytes" "$decision"
        below=$decision
    done <ladder
}

# warm_up CALL BYTES CALLS: the route of every call.
warm_up() {
    echo "$*" >>calls
    explain "${@:1:6}" Route >phases
    tr '\n' '|' <phases >>expected
    echo >>expected
}

# check REGEX...: runs the job, whose routes must be the explained ones and match each of these.
check() {
    local pattern
    launch "$ranks" env "${settings[@]}" "${split[@]}" "$BUILD/tests/info/job" "$work/calls" "$gpus"
    sed 's/; GPU buffers are staged on the host//' out >taken
    paste calls expected taken | awk -F '\t' '
        $2 ~ /^in the end/ { sub(/\|$/, "", $3); sub(/^(.*\|)?[0-9]+/, "in the end", $3) }
        $2 != $3 { print $1 "\n  explained: " $2 "\n  taken:     " $3; wrong = 1 }
        END { exit wrong }' || { rm out && fail "with $ranks ranks, ${settings[*]} ${options[*]}"; }
    for pattern; do has taken "$pattern"; done
    echo "$(wc -l <calls) calls agree"
}

# family MEMORY: every collective.
family() {
    local collective
    for collective in allreduce reduce reduce-scatter reduce-scatter-block scan exscan \
        reduce-local; do
        edges $collective double sum "$1" no
    done
    edges allreduce int user "$1" yes
    edges reduce double-int user "$1" no
    edges reduce-local int user "$1" no
    edges api half sum "$1" yes
    edges api-average float-complex sum "$1" no
    edges api-weighted float sum "$1" no
}

on_the_host() {
    job 4 0
    family host
    edges allreduce long-double-int maxloc host yes
    check board whole sliced local user-defined
    job 2 0 ALLFOLD_HOST_CHAIN_FROM_RANKS=2 ALLFOLD_HOST_WHOLE_UP_TO=2K ALLFOLD_CHECK=nan
    family host
    check whole "$( (($(nproc) > 1)) && echo chain)"
}

under_settings() {
    job 1 0
    edges allreduce int band host no
    edges reduce float min host no
    check copy
    job 2 0 ALLFOLD_DISABLE=1
    family host
    check ALLFOLD_DISABLE 'lacks this fold'
    job 2 0 ALLFOLD_SHARED_MEMORY=0
    family host
    check 'no shared memory'
}

across_nodes() {
    job 5 0 --nodes=3
    family host
    check 'nodes: mpi' 'not every rank' 'small MPI_Reduce' weights
    job 6 0 ALLFOLD_SPLIT_NODE=3 ALLFOLD_REPRODUCIBLE=1
    edges allreduce float sum host no
    edges reduce int sum host no
    check 'rank order' 'nodes: mpi'
    job 4 0 --nodes=2 ALLFOLD_SHARED_MEMORY=0
    edges allreduce float sum host no
    check 'alone on its node' 'nodes: mpi'
    job 2 0 --nodes=2 ALLFOLD_ACROSS_NODES=0
    family host
    check ALLFOLD_ACROSS_NODES 'lacks this fold'
}

stand_in() {
    "$BUILD/tests/machines/describe" "$1" >machine.xml
    MACHINE=("HWLOC_XMLFILE=$work/machine.xml" "FAKE_CUDA_DEVICES=$2"
        "LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
}

one_gpu() {
    job 2 1 "$@"
    warm_up allreduce float sum gpu no 4096 20
    warm_up allreduce float sum vmm no 4096 20
    warm_up allreduce float sum pool no 1572864 4
    edges allreduce float sum pool no
    edges reduce float sum gpu no
    check 'not yet used enough.*mapped' 'via-host: pool.*gpu-workspace' 'only the root'
}

on_a_real_gpu() {
    if nvidia-cuda-mps-control <<<get_server_list &>/dev/null; then one_gpu --mps; else one_gpu; fi
}

on_one_gpu() {
    stand_in pci-only 1
    one_gpu
    job 3 1 --mps FAKE_CUDA_MPS=1
    family gpu
    edges allreduce long-double sum gpu no
    edges allreduce int8 bor managed yes
    check 'gpu-direct: local' 'no kernel' gpu-workspace 'mpi: '
}

over_the_cache() {
    stand_in pci-only 2
    job 2 2 ALLFOLD_GPU_CACHE=3M
    warm_up allreduce double sum gpu no 65536 24
    edges allreduce double sum gpu no
    edges allreduce double sum gpu yes
    check 'not yet used.*via-host: alloc.*workspace: alloc' 'for one call' 'one slice per GPU'
}

on_several_gpus() {
    stand_in two-packages 4
    job 4 4 'FAKE_CUDA_LINKS=*-*:pci'
    edges allreduce double sum gpu no
    edges allreduce double sum pool no
    check 'no known NVLink or PCI switch' 'via-host: pool'
    job 3 3 FAKE_CUDA_LINKS=0-2:none ALLFOLD_ROUTE=gpu-workspace
    edges allreduce double sum gpu no
    check 'no peer access'
    job 2 1 ALLFOLD_SPLIT_GPU=2
    edges reduce-scatter double sum gpu no
    check 'one slice per GPU'
}

on_gpus_across_nodes() {
    stand_in nvswitch 2
    job 6 2 --nodes=3 ALLFOLD_NODES_VOTE_FIRST_FROM=256K
    edges allreduce double sum gpu no
    edges allreduce double sum pool yes
    edges api bfloat16 sum gpu no
    check 'mpi; GPU buffers' 'on its GPUs'
}

"$@"
