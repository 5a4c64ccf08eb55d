# shellcheck shell=bash
# allfold-bench. Nothing here depends on how long a call takes.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

BENCH=$BUILD/tools/allfold-bench
BRIEFLY=(--time 0.001 --min-calls 2 --csv)
FAMILY=allreduce,reduce,reduce-scatter,reduce-scatter-block,scan,exscan,reduce-local

# columns NAME...: those columns of the CSV in `out`, with "-" for an empty field.
columns() {
    awk -F, -v names="$*" '
        NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; count = split(names, name, " "); next }
        { gsub(/"[^"]*"/, "text")
          for (i = 1; i <= count; i++)
              printf "%s%s", $at[name[i]] == "" ? "-" : $at[name[i]], i < count ? ":" : "\n" }' out
}

rejects() {
    exits 2 "$BENCH" "${@:2}"
    has err "^allfold-bench: .*$1"
    same "$(cat out)" ""
}

explains_itself_and_bad_input() {
    exits 0 "$BENCH" --help
    has out '^Types: .* double'
    exits 0 "$BENCH" --version
    has out '^allfold-bench [0-9]+\.[0-9]+'
    rejects "unknown option '--bogus'" --bogus
    rejects "unexpected argument '4K'" 4K
    rejects "--sizes needs a value" --sizes
    rejects "'8,4x': a size is" --sizes 8,4x
    rejects "'99999999999999G': a size is" --sizes 99999999999999G
    rejects "factor" --sizes 8:64:1
    rejects "ends below" --sizes 64:8
    rejects "more than 2147483647 elements" --sizes 8G
    rejects "'quad' is none of int, " --type float,quad
    rejects "none of the operators .* on float" --op band
    rejects "--time: 'nan'" --time nan
    rejects "--min-calls: '0'" --min-calls 0
    rejects "long-double does not exist on a GPU" --memory gpu --type long-double
    rejects "pass-through takes host buffers" --memory gpu --mode pass-through
    rejects "--mode graph takes an allreduce of float with SUM, in GPU memory" --mode graph
    rejects "--mode stream takes" --mode step,stream --memory gpu --type double
    rejects "--mode kernel takes .* up to 64K" --mode kernel --memory gpu --sizes 1M
    rejects "reduce-local needs --mode collective" --collective reduce-local --mode step
    rejects "--mode late-root needs --collective bcast" --mode late-root
    rejects "bcast needs --mode collective, late-root or .*, not in place" --collective bcast --in-place
    rejects "alltoall needs --mode pass-through" --collective alltoall
    rejects "no call of --collective takes half.*try --collective api" --type half
    rejects "no call of --collective takes a --type" --collective api-average --type all --op band
    exits 2 "$MPIEXEC" -np 2 "$BENCH" --bogus
    same "$(grep -c 'unknown option' err)" 1
}

prints_csv_that_scripts_can_rely_on() {
    launch 2 "$BENCH" "${BRIEFLY[@]}" --type double --sizes 1,1KiB:20k:4 --peer-up-to 4K --max-calls 2
    same "$(head -n 1 out)" "mode,memory,ranks,type,op,in_place,bytes,allfold_us,peer_us,speedup,\
baseline_us,copy_percent,step_ratio,added_ns,allfold_first_us,peer_first_us,allfold_mean_us,\
peer_mean_us,allfold_calls,peer_calls,peer,route,detail,collective,nccl_us,nccl_window_us,nccl_speedup"
    same "$(columns bytes allfold_calls peer_calls | xargs)" \
        "8:2:2 1024:2:2 4096:2:2 16384:2:0 20480:2:0"
    has out '^collective,host,2,double,SUM,no,8,([0-9.]+,){5},,([0-9.]+,){6}direct,host,".*",allreduce,,,$'
    has out ',20480,[0-9.]+,,,[0-9.]+,'
    columns allfold_us peer_us speedup | awk -F: '
        $2 != "-" && ($2 / $1 > $3 * 1.02 + 0.001 || $2 / $1 < $3 * 0.98 - 0.001) { exit 1 }' ||
        fail "a speed-up is not the peer's time over Allfold's"
    mv out stock.csv
    exits 0 "$SOURCE/scripts/bench-summary" stock.csv
    has out '^  against stock: geometric mean [0-9.]+x of 3'
}

draws_a_plot() {
    local name=$'a\'; "b" `c` $(d).svg'
    command -v gnuplot >/dev/null || skip "needs gnuplot"
    seq 100000 >"$name"
    launch 2 "$BENCH" "${BRIEFLY[@]}" --sizes 4K,8,1K --in-place=all --peer-up-to 1K --plot "$name"
    same "$(columns bytes | wc -l)" 6
    same "$(head -c 5 "$name") $(grep -c '</svg>' "$name") $(cat err)" "<?xml 1 "
    same "$(grep -Eo '>(allreduce[^<]*|[0-9]+ K?i?B|Allfold|peer|copy)</text' "$name" |
        sed 's/^>//; s/<.*//' | sort | uniq -c | xargs)" "2 1 KiB 2 4 KiB 2 8 B 2 Allfold \
1 allreduce, float SUM in place, host buffers, 2 ranks 1 allreduce, float SUM, host buffers, 2 ranks \
2 copy 2 peer"
    launch 1 "$BENCH" "${BRIEFLY[@]}" --sizes 8,512K,1M --plot close.svg
    same "$(grep -Eo '>[0-9]+ [KM]?i?B<' close.svg | tr -d '<>' | xargs)" "8 B 512 KiB"
    exits 1 "$MPIEXEC" -np 1 "$BENCH" --plot absent/plot.svg
    has err "cannot write 'absent/plot.svg': No such file"
    ! grep -q float out || fail "it measured first"
}

keeps_a_plot_if_gnuplot_fails() {
    mkdir bin
    printf '#!/bin/sh\n! grep -q plot\n' >bin/gnuplot
    chmod +x bin/gnuplot
    echo earlier >plot.svg
    exits 1 "$MPIEXEC" -np 1 env PATH="$PWD/bin:$PATH" "$BENCH" "${BRIEFLY[@]}" --sizes 8 --plot plot.svg
    has err 'gnuplot has failed'
    has out '^collective,host,1,'
    same "$(cat plot.svg)" earlier
}

prints_a_table() {
    launch 2 "$BENCH" --time 1ms --sizes 4K --contestants allfold,baseline --in-place
    has out '^collective +size +Allfold +peer +speed-up +copy'
    has out '^float SUM in place +4 KiB +[0-9.]+ +- +- +[0-9.]+ +[0-9]+% +[0-9.]+  host'
}

runs_every_mode() {
    launch 2 "$BENCH" "${BRIEFLY[@]}" --mode all --sizes 400
    same "$(columns mode route | xargs)" "short-run-first:host short-run:host collective:host \
step:host fresh:host fresh-cycle:host communicator:host user-op:host pass-through:mpi \
nonblocking:host persistent:host overlap:host"
    same "$(columns mode step_ratio added_ns | grep -v ':-:-$' | cut -d: -f1 | xargs)" \
        "step pass-through nonblocking persistent overlap"
}

# 9 integer types with 10 operators, bool and byte with 3, 3 reals with 4, 3 complex and 6 pair
# types with 2; each in place and not.
runs_every_type_and_operator() {
    launch 2 "$BENCH" "${BRIEFLY[@]}" --type all --op all --in-place=all --sizes 5000
    same "$(columns type op in_place route | sort -u | grep -c ':host$')" 292
}

# One element leaves rank 1 of reduce-scatter without a share, and is too few for two blocks.
runs_every_collective() {
    launch 2 "$BENCH" "${BRIEFLY[@]}" --collective "$FAMILY" --in-place=all --op sum,prod \
        --sizes 4,5004
    same "$(columns collective bytes | uniq -c | xargs)" "4 allreduce:4 4 allreduce:5004 \
4 reduce:4 4 reduce:5004 4 reduce-scatter:4 4 reduce-scatter:5004 4 reduce-scatter-block:8 \
4 reduce-scatter-block:5000 4 scan:4 4 scan:5004 4 exscan:4 4 exscan:5004 \
2 reduce-local:4 2 reduce-local:5004"
}

runs_every_move() {
    launch 3 "$BENCH" "${BRIEFLY[@]}" --collective barrier,bcast,allgather,allgatherv,alltoall \
        --mode all --in-place=all --type double,short-int --op max --sizes 8,5008
    same "$(columns collective mode | sort | uniq -c | xargs)" "8 allgather:collective \
8 allgatherv:collective 4 alltoall:pass-through 1 barrier:collective 4 bcast:collective \
4 bcast:late-receivers 4 bcast:late-receivers-late 4 bcast:late-root 4 bcast:late-root-late"
    has out '^collective,host,3,,,no,0,'
    has out '^late-root,host,3,double,,no,5008,'
    mv out moves.csv
    exits 0 "$SOURCE/scripts/bench-summary" moves.csv
    same "$(cat err)" ""
}

fails_on_a_wrong_move() {
    local call faulty=("$MPIEXEC" -np 2 env "LD_PRELOAD=$BUILD/tests/programs/.libs/faulty_allreduce.so")
    for call in bcast allgather; do
        exits 1 "${faulty[@]}" "$BENCH" --sizes 4K --collective $call
        has err "wrong result from Allfold on rank .: $call of float, element 0 is"
    done
    exits 1 "${faulty[@]}" "$BENCH" "${BRIEFLY[@]}" --collective barrier
    has err 'wrong result from Allfold: a rank left a barrier before all had come'
}

# Three ranks, so that an average rounds. MPI has none of the four narrow types.
runs_the_api() {
    launch 3 "$BENCH" --time 0.001 --max-calls 1 --csv --collective api,api-average,api-weighted \
        --type all --sizes 5000
    same "$(columns collective peer route peer_calls | sort | uniq -c | xargs)" \
        "4 api-average:wrapper:host:0 4 api-average:wrapper:host:1 4 api-weighted:wrapper:host:0 \
4 api-weighted:wrapper:host:1 4 api:wrapper:host:0 14 api:wrapper:host:1"
}

fails_on_a_wrong_result() {
    exits 1 "$MPIEXEC" -np 2 env "LD_PRELOAD=$BUILD/tests/programs/.libs/faulty_allreduce.so" \
        "$BENCH" --sizes 4K --min-calls 20
    has err 'wrong result from Allfold on rank 1: float SUM, element 1023 of 1024'
}

# on_gpu COMMAND...: the command starts the benchmark.
on_gpu() {
    launch 2 "$@" "${BRIEFLY[@]}" --memory gpu --sizes 20 --in-place=all \
        --mode short-run,collective,step,fresh,communicator
    same "$(columns mode | sort -u | xargs)" \
        "collective communicator fresh fresh-cycle short-run short-run-first step"
    same "$(columns mode route | grep -E '^(collective|step):' | sort -u | xargs)" \
        "collective:gpu-direct step:gpu-direct"
    launch 2 "$@" "${BRIEFLY[@]}" --memory gpu --type all --op all --sizes 20000 --peer staged
    same "$(columns type op route peer | sort -u | grep -c ':gpu-direct:staged$')" 132
}

runs_on_a_gpu() { on_gpu "$BENCH"; }

# moves_on_gpu COMMAND...: likewise.
moves_on_gpu() {
    launch 2 "$@" "${BRIEFLY[@]}" --memory gpu --collective barrier,bcast,allgather,allgatherv \
        --mode collective,late-root,late-receivers --in-place=all --sizes 20,5004 --peer staged
    same "$(columns allfold_us peer_us | grep -vc -e -)" 19
}

runs_moves_on_a_gpu() { moves_on_gpu "$BENCH"; }

# A kernel can wait for another rank's only under MPS, or with a GPU for each.
runs_loops_on_a_gpu() {
    local ranks
    for ranks in 1 2; do
        launch $ranks "$BENCH" "${BRIEFLY[@]}" --memory gpu --mode blocking,stream,graph,kernel \
            --sizes 20,5000,2M --in-place=all --contestants allfold,baseline
        same "$(columns mode allfold_us baseline_us | grep -v '^kernel' | grep -vc -e -)" 18
        if ((ranks == 2)) && grep -q 'Allfold in a kernel is left out: .*MPS' err; then
            same "$(columns mode allfold_us | grep -c '^kernel:-$')" 4
        else
            same "$(columns mode allfold_us | grep -c '^kernel:[0-9]')" 4
        fi
    done
}

STAND_IN=(env "LD_PRELOAD=$BUILD/tests/programs/.libs/fake_rewrite.so"
    "LD_LIBRARY_PATH=$PWD:$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    "$BENCH")

runs_on_the_stand_in() { on_gpu "${STAND_IN[@]}" --peer staged; }

runs_moves_on_the_stand_in() { moves_on_gpu "${STAND_IN[@]}"; }

runs_every_call_and_memory_on_the_stand_in() {
    local kind all=$FAMILY,api,api-average,api-weighted
    launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu --collective "$all" --in-place=all --sizes 5004
    same "$(columns route | grep -c '^gpu-')" 19
    ALLFOLD_ROUTE=gpu-direct launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu --collective "$all" \
        --in-place=all --sizes 5004 --mode nonblocking,persistent,overlap,collective
    same "$(columns mode route | grep -Ec '^(nonblocking|persistent|overlap):gpu-direct$')" 36
    for kind in pool vmm managed; do
        ALLFOLD_ROUTE=gpu-workspace launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory $kind \
            --mode collective,fresh --sizes 5004
        same "$(columns memory route | sort -u)" $kind:gpu-workspace
    done
    ALLFOLD_ROUTE=gpu-direct launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory vmm --sizes 5004
    same "$(columns memory route | sort -u)" vmm:gpu-direct
}

use_fake_nccl() { ln -s "$BUILD/tests/programs/.libs/libnccl.so.2" .; }

# The times in `out`, with "t" for each that was measured.
loop_times() {
    columns allfold_us peer_us baseline_us nccl_us nccl_window_us | sed 's/[0-9.]\+/t/g' | sort -u
}

runs_loops_beside_nccl_on_the_stand_in() {
    use_fake_nccl
    launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu --mode blocking,stream --sizes 5004,16 \
        --in-place=all --type float,double
    same "$(columns mode type | uniq -c | xargs)" "4 blocking:float 4 stream:float"
    same "$(loop_times)" t:-:t:t:t
    same "$(columns route | grep -c '^gpu-')" 8
    columns allfold_us nccl_us nccl_window_us nccl_speedup | awk -F: '
        { gap = ($2 < $3 ? $2 : $3) / $1 - $4 } gap * gap > ($4 * 0.02 + 0.001) ^ 2 { exit 1 }' ||
        fail "a speed-up is not NCCL's best time over Allfold's"
    mv out loops.csv
    exits 0 "$SOURCE/scripts/bench-summary" loops.csv
    same "$(grep -Ec '^  against NCCL: geometric mean [0-9.]+x of 4' out)" 2
    launch 2 "${STAND_IN[@]}" --time 1ms --memory gpu --mode blocking --sizes 16
    has out '^blocking +size +Allfold +NCCL +in windows +speed-up +no call +route'
    has out '^float SUM +16 B( +[0-9.]+){4}x +[0-9.]+  gpu-'
}

goes_on_without_nccl() {
    local loop=("${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu --mode blocking --sizes '16,32')
    use_fake_nccl
    FAKE_NCCL=no-windows launch 2 "${loop[@]}"
    same "$(loop_times) $(grep -c 'NCCL makes no windows' err)" "t:-:t:t:t 1"
    FAKE_NCCL=refuses launch 2 "${loop[@]}"
    same "$(loop_times) $(grep -c 'NCCL.* is left out: invalid usage' err)" "t:-:t:-:- 1"
    rm libnccl.so.2
    touch libnccl.so.2
    launch 2 "${loop[@]}"
    same "$(loop_times) $(grep -c 'NCCL is left out: .*libnccl.so.2' err)" "t:-:t:-:- 1"
}

fails_on_a_step_that_is_lost() {
    use_fake_nccl
    FAKE_NCCL=skips exits 1 "$MPIEXEC" -np 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu \
        --mode blocking --sizes 16
    has err 'wrong result from NCCL with windows on rank [01]: float SUM'
}

keeps_gpu_buffers_from_an_unaware_mpi() {
    launch 2 "${STAND_IN[@]}" "${BRIEFLY[@]}" --memory gpu --sizes 8
    same "$(columns peer)" staged
    ALLFOLD_DISABLE=1 exits 1 "$MPIEXEC" -np 2 "${STAND_IN[@]}" --memory gpu
    has err 'cannot take GPU buffers'
    FAKE_CUDA_DEVICES=0 exits 1 "${STAND_IN[@]}" --memory gpu
    has err '^allfold-bench: --memory gpu: .*(NO_DEVICE|no GPU)'
}

"$@"
