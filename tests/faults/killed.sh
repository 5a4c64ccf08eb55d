#!/usr/bin/env bash
# After a rank is killed within a call, the job ends and nothing holds its shared memory.
set -u
output=$("$SOURCE/tests/mpi/launch" 3 --program ../faults/behaviours --aborts -- a_rank_is_killed)
status=$?
echo "$output"
((status == 0)) || exit $status

holders=$(sed -n 's/^process \([0-9]*\) maps inode \([0-9]*\)$/\1 \2/p' <<<"$output")
(($(wc -l <<<"$holders") == 3)) || { echo "not all ranks had shared memory" && exit 1; }
while read -r pid inode; do
    for ((tries = 100; ; tries--)); do
        grep -qs " $inode .*memfd:allfold" "/proc/$pid/maps" || break
        ((tries > 0)) || { echo "process $pid still maps the shared memory" && exit 1; }
        sleep 0.1
    done
done <<<"$holders"
! compgen -G '/dev/shm/*allfold*'
