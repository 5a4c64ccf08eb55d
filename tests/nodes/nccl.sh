# shellcheck shell=bash
# The nccl engine, where a job needs more than settings.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

LAUNCH=$SOURCE/tests/mpi/launch

# One rank's library is empty, and the others have the stand-in.
is_missing() {
    touch libnccl.so.2
    local path=$BUILD/tests/fake_cuda/.libs:$BUILD/tests/programs/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    local job=(3 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ENGINE=nccl "LD_LIBRARY_PATH=$path"
        "1:LD_LIBRARY_PATH=$PWD:$path" --says-once 'could not load NCCL \(rank 1: .*libnccl.so.2')
    "$LAUNCH" "${job[@]}" -- route=nodes order=any memory=device 'reason=could not load NCCL' \
        largest=2048 one_large_call one_large_call || fail "blocking calls"
    "$LAUNCH" "${job[@]}" --program ../streams/behaviours -- memory=device route=waiting \
        'reason=could not load NCCL' without_nccl_a_call_waits || fail "calls on a stream"
}

# on_a_gpu RANKS NODES LEAST_VERSION: the real library, which takes each NCCL_HOSTID for a host.
on_a_gpu() {
    local version rank
    version=$(python3 -c 'import ctypes
version = ctypes.c_int()
ctypes.CDLL("libnccl.so.2").ncclGetVersion(ctypes.byref(version))
print(version.value)' 2>/dev/null) || skip "needs libnccl.so.2"
    ((version >= $3)) || skip "needs NCCL $3 for ranks that share a GPU, not $version"
    local job=("$1" "ALLFOLD_SPLIT_NODE=$2" ALLFOLD_ENGINE=nccl ALLFOLD_TIMEOUT=40s NCCL_DEBUG=WARN
        NCCL_MULTI_RANK_GPU_ENABLE=1 NCCL_MAX_CTAS=4 NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1)
    for ((rank = 0; rank < $1; rank++)); do
        job+=("$rank:NCCL_HOSTID=node$((rank * $2 / $1))")
    done
    "$LAUNCH" "${job[@]}" -- route=nodes order=any memory=device patience=80 algorithm=nccl \
        largest=4096 'reason=lacks this reduction' large_calls_stay_on_the_gpus \
        what_the_engine_cannot_take_crosses_on_the_host || fail "blocking calls"
    "$LAUNCH" "${job[@]}" --program ../streams/behaviours -- memory=device route=nodes patience=80 \
        algorithm=nccl nccl_enqueues_and_replays_every_collective \
        what_nccl_lacks_waits_or_is_refused || fail "calls on a stream"
}

"$@"
