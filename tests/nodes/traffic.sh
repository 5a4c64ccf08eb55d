#!/usr/bin/env bash
# Of a large message, n hosts must send 2 (n - 1) / n on average, or up to a quarter more: each its own
# result, and not its ranks' data. How they share that is up to the MPI.
#
#   traffic.sh RANKS,RANKS... [SETTING]...     as for tests/mpi/launch
set -u
kib=8192
output=$("$SOURCE/tests/mpi/launch" "$@" --sent -- route=nodes order=any largest=$kib one_large_call)
status=$?
echo "$output"
((status == 0)) || exit $status

IFS=, read -ra hosts <<<"$1"
awk -v hosts=${#hosts[@]} -v bytes=$((kib * 1024)) '
    $2 == "sent" {
        share = $3 / (2 * (hosts - 1) / hosts * bytes)
        printf "%s: %.3f of the least possible\n", $1, share
        mean += share / hosts
    }
    END { exit mean < 0.9 || mean > 1.25 }' <<<"$output"
