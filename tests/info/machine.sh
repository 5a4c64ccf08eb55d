# shellcheck shell=bash
# allfold-info by itself, without a job
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

unset "${!ALLFOLD_@}" HWLOC_SYNTHETIC HWLOC_XMLFILE
INFO=$BUILD/tools/allfold-info

machine() {
    "$BUILD/tests/machines/describe" "$1" >machine.xml
    export HWLOC_XMLFILE=$work/machine.xml
}

# stand_in CARDS
stand_in() {
    unset CUDA_VISIBLE_DEVICES
    export FAKE_CUDA_DEVICES=$1
    export LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# line WORD...: a whole line of `out`, however it is spaced.
line() { grep -Fqx -- "$*" <(tr -s ' ' <out | sed 's/^ //') || fail "no line is: $*"; }

describes_the_build() {
    exits 0 "$INFO"
    has out "^Allfold +$("$RUN" --version | cut -d ' ' -f 2), built with (gcc|clang) [0-9]"
    has out '^MPI +[A-Z].* \(MPI [3-9]\.[0-9]\)'
    has out "^kernels +$([[ $HAVE_CUDA == yes ]] && echo 'from CUDA [0-9]+\.' || echo none)"
    has out 'GPU'
    has out ALLFOLD_TIMEOUT
    same "$(cat err)" ""
    ALLFOLD_SIMD=portable HWLOC_SYNTHETIC='pack:2 numa:2 l3:1(size=8MiB) l2:3(size=1MiB) core:1 pu:2' \
        exits 0 "$INFO" --build
    has out '^SIMD +portable'
    line machine 12 cores, 2 packages, 4 NUMA nodes, from HWLOC_SYNTHETIC
    line caches 1 MiB for each core, 4 x 8 MiB shared
    same "$(grep ALLFOLD_TIMEOUT out)" ""
}

shows_the_links_of_a_topology_file() {
    export CUDA_VISIBLE_DEVICES=
    machine two-islands
    exits 0 "$INFO" --links
    line 3 0000:40:00 0 32 - -
    line 4 0000:50:00 1 32 - -
    line 1 nv:50 - nv:50 nv:50 far:32 far:32 far:32 far:32
    machine pci-only
    exits 0 "$INFO" --links
    line 2 cpu:16 cpu:16 - switch:32
    machine no-gpu
    exits 0 "$INFO" --links
    has out '^No GPU'
}

adds_what_the_driver_knows() {
    machine two-packages
    stand_in 5
    CUDA_VISIBLE_DEVICES=2,0,1,4 FAKE_CUDA_LINKS='*-*:pci,0-1:none,1-2:nvlink' exits 0 env \
        "LD_PRELOAD=$BUILD/tests/info/.libs/count_contexts.so" "$INFO" --build --links --explain \
        --memory gpu --ranks 4
    has out '^driver +for CUDA [0-9]+\.[0-9]; 4 GPUs$'
    line 2 0000:30:00 1 32 0 Stand-in GPU, sm_90
    line 3 0000:40:00 1 32 - -
    line 4 0000:50:00 - - 3 Stand-in GPU, sm_90
    line 1 none - nv far:32 '?'
    same "$(sort -u err)" "0 calls about contexts"
    FAKE_CUDA_FAIL=cuInit exits 0 "$INFO" --build
    has out '^driver .*cannot list the GPUs \(CUDA_ERROR_UNKNOWN\)'
}

describes_a_real_gpu() {
    exits 0 "$INFO" --build --links
    cat out
    has out '^driver +for CUDA [0-9]+\.[0-9]+; [1-9][0-9]* GPUs?$'
    has out "  0  $(nvidia-smi --query-gpu=name --format=csv,noheader | head -n 1).*, sm_[0-9]+$"
}

explains_gpus_without_any() {
    stand_in 0
    machine two-islands
    exits 0 "$INFO" --explain --memory gpu --size 8M --ranks 4
    line every call gpu-direct: mapped, one slice per GPU
    exits 0 "$INFO" --explain --memory gpu --size 8M --ranks 8
    line every call gpu-via-host: no known NVLink or PCI switch joins two GPUs
    has out 'peer access is assumed'
    has out '^    cure: .* ALLFOLD_GPU_PEER_LEVEL=any$'
    ALLFOLD_GPU_PEER_LEVEL=any exits 0 "$INFO" --explain --memory gpu --size 8M --ranks 8
    line every call gpu-direct: mapped, one slice per GPU
    has out 'a job times it'
    machine no-gpu
    exits 0 "$INFO" --explain --memory gpu --size 8M --ranks 64 --gpus 16
    line 16 GPUs fold a slice each
    has out 'NVLink between all GPUs is assumed'
}

lists_every_setting() {
    ALLFOLD_TIMEOUT=120 ALLFOLD_REPORT_FILE=$'%s\e[2J' exits 0 "$INFO" --settings
    same "$(grep -o '^  ALLFOLD_[A-Z_]*' out | sed 's/.*ALLFOLD_//' | sort | xargs)" \
        "$({ echo REPORT_FILE && sed -n '/define SETTINGS(/,$s/^ *X(\([A-Z_]*\),.*/\1/p' \
            "$SOURCE/src/config/settings_table.h"; } | sort | xargs)"
    line ALLFOLD_TIMEOUT 2min off environment
    line ALLFOLD_GPU_CACHE 1T 1T default
    line ALLFOLD_REPORT_FILE '%s?[2J' - environment
    same "$(grep -A 1 '^  ALLFOLD_' out | grep -c '^      [a-zA-Z]')" "$(grep -c '^  ALLFOLD_' out)"
}

fails_on_a_bad_environment() {
    ALLFOLD_GPU_CACHE=lots exits 1 "$INFO" --settings
    has err 'ALLFOLD_GPU_CACHE="lots" is ignored'
    line ALLFOLD_GPU_CACHE 1T 1T default: a bad value is ignored
    ALLFOLD_TIMEOTU=1 exits 1 "$INFO" --explain
    same "$(grep -c ALLFOLD_TIMEOTU err)" 1
    ALLFOLD_NODES_DOUBLING_UP_TO=64K exits 0 "$INFO" --settings # a stored tuning
    has err 'Tune again'
    HWLOC_XMLFILE=missing.xml exits 1 "$INFO" --links
    has err "cannot read HWLOC_XMLFILE 'missing.xml'"
}

rejects() {
    exits 2 "$INFO" "${@:2}"
    has err "^allfold-info: .*$1"
    same "$(cat out)" ""
}

rejects_bad_questions() {
    rejects "unexpected argument '4K'" --explain 4K
    rejects "--size needs a value" --explain --size
    rejects "--size needs --explain" --size 4K
    rejects "--size: '4x': a size is" --explain --size 4x
    rejects "--size: '1.5': a size is" --explain --size 1.5
    rejects "--size: '': a size is" --explain --size ''
    rejects "not both" --explain --size 4K --count 1
    rejects "--type: 'quad' is none of int, " --explain --type quad
    rejects "does not take --type float with --op BAND" --explain --op band
    rejects "allreduce does not take --type half" --explain --type half
    rejects "does not take --in-place" --explain --collective reduce-local --in-place
    rejects "--ranks: '0'" --explain --ranks 0
    rejects "3 nodes need --ranks 3" --explain --nodes 3
    rejects "add --nodes" --explain --ranks 100000
    rejects "add --memory" --explain --gpus 2
    rejects "smaller than the input" --explain --memory gpu --allocation 4K
    exits 0 "$INFO" --explain --collective reduce-scatter-block --count 1 --ranks 16000000 \
        --nodes 4000 --type long-double-complex
    exits 0 "$INFO" --explain --size '1.5 KiB'
    has out '^allreduce of 384 float'
    exits 0 "$INFO" --explain --op user --ranks 4 --nodes 2
    has out '^    cure: use a predefined operator'
    exits 0 "$INFO" --explain --size 1024G --type int8 --memory gpu --ranks 4096
}

# Each advice is followed, and must lead where it says.
names_settings_that_matter() {
    local call=(--explain --ranks 8 --size 1M) setting decision
    exits 0 "$INFO" "${call[@]}"
    line every call host: chain
    line ALLFOLD_HOST_CHAIN_FROM=2M host: sliced
    sed '1,/^Settings/d' out >advice
    while read -r setting decision; do
        exits 0 env "$setting" "$INFO" "${call[@]}"
        line every call "$decision"
    done <advice
    exits 0 "$INFO" "${call[@]}" --cores 4
    line every call host: sliced
    ALLFOLD_ROUTE=mpi exits 0 "$INFO" "${call[@]}"
    same "$(sed '1,/^Settings/d' out | xargs)" "ALLFOLD_ROUTE=auto host: chain"
}

"$@"
