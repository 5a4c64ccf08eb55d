#!/usr/bin/env bash
# allfold-bench must see three hosts, and accept sums and products that are folded node by node.
#
#   bench.sh [OPTION]...     as for tests/nodes/hosts
set -u
output=$(mktemp)
trap 'rm -f "$output"' EXIT
status=0
OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp "$SOURCE/tests/nodes/hosts" "$@" 2,1,1 \
    "$BUILD/tools/allfold-bench" --sizes 8,256K --type float,double-complex --op SUM,PROD \
    --time 0.01 >"$output" 2>&1 || status=$?
cat "$output"
((status == 0)) || exit $status
grep -q '4 ranks of 3 nodes' "$output" &&
    (($(grep -c 'nodes: mpi$' "$output") == 8))
