# shellcheck shell=bash
# examples/find_nan.c finds its bad rank and recovers, and the backtrace leads to its call.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

program=$BUILD/examples/find_nan

exits 1 "$MPIEXEC" -np 2 "$RUN" "$program"
has out 'slope -?nan'

ALLFOLD_CHECK=nan launch 2 "$RUN" "$program"
same "$(grep -c '^allfold: MPI_' err)" 1
has err "^allfold: MPI_Allreduce call 8 on MPI_COMM_WORLD: NaN in the send buffer of rank 1 \
\($HOSTNAME\): first at element 2 of 4 \(MPI_DOUBLE\), 1 in all$"
has out '^step 8: rank 1 drops its batch: allfold: NaN'
same "$(grep -c drops out)" 1
same "$(grep slope out | xargs)" "slope 1.000 slope 2.000 slope 3.000 slope 4.000"

read -r object address < <(awk '$3 == "#0" { print $4, $5 }' err)
same "$object" "$program"
[[ $(readelf -SW "$object") == *.debug_line* ]] || skip "built without debugging information"
place=$(addr2line -e "$object" "$address")
[[ $place == *find_nan.c:[0-9]* ]] || fail "the backtrace leads to $place"
place=${place##*:}
sed -n "${place%% *}p" "$SOURCE/examples/find_nan.c" >line
has line MPI_Allreduce
! grep -q '^#define HAVE_LIBDW' "$BUILD/config.h" || has err "#0 .* in [a-z_]+ at .*find_nan\.c:${place%% *}$"
