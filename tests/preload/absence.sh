# shellcheck shell=bash
# Allfold is never silently off
# shellcheck source=tests/preload/common.sh
. "$SOURCE/tests/preload/common.sh"

names_a_tool_ahead() {
    module tool.so "$HERE/tool.c"
    compile job "$HERE/job.c"
    launch 2 env ALLFOLD_CHECK=nan "LD_PRELOAD=$PWD/tool.so:$LIBRARY" ./job
    says_once 'ALLFOLD_CHECK has no effect: /.*/tool\.so takes MPI_Init ahead of Allfold'
    launch 2 env "LD_PRELOAD=$PWD/tool.so:$LIBRARY" ./job
    says_nothing

    compile with-tool "$HERE/job.c" "$HERE/tool.c"
    launch 2 "$RUN" --report-file report.json ./with-tool
    says_once 'ALLFOLD_REPORT_FILE has no effect: .*with-tool takes MPI_Init'
    launch 2 "$RUN" --compare ./with-tool
    says_once 'ALLFOLD_COMPARE has no effect: .*with-tool takes MPI_Init'
}

names_a_tool_that_takes_reductions() {
    module tool.so -DNO_INIT "$HERE/tool.c"
    compile job "$HERE/job.c"
    launch 2 env ALLFOLD_CHECK=nan "LD_PRELOAD=$PWD/tool.so:$LIBRARY" ./job
    says_once 'ALLFOLD_CHECK has missed all calls of MPI_Allreduce: /.*/tool\.so takes them'
}

names_an_mpi_linked_ahead() {
    compile job "$HERE/job.c" -Wl,--no-as-needed "$(mpi_of "$BUILD/examples/cg/cg")" "$LIBRARY" \
        -Wl,-rpath,"${LIBRARY%/*}"
    ALLFOLD_REPORT=1 launch 2 ./job
    says_once 'ALLFOLD_REPORT has no effect: /.*/libmpi.* takes MPI_Init ahead of Allfold'
}

names_an_init_past_it() {
    compile job "$HERE/job.c"
    launch 2 "$RUN" --timeout 20s ./job pmpi-init
    summed 2 mpi
    says_once 'ALLFOLD_TIMEOUT has no effect: Allfold saw no MPI_Init'

    # No call at all comes to Allfold.
    echo '#include <mpi.h>
int main(void) { return PMPI_Init(0, 0) + PMPI_Finalize(); }' >past.c
    compile past past.c
    launch 2 "$RUN" --report ./past
    says_once 'ALLFOLD_REPORT has no effect: Allfold saw no MPI_Init'

    has_sessions || return 0
    echo '#include <mpi.h>
int main(void) { MPI_Session s; return MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &s) || MPI_Session_finalize(&s); }' >session.c
    compile session session.c
    launch 2 "$RUN" --report ./session
    says_once 'ALLFOLD_REPORT has no effect: .* sessions alone'
}

# A script, its tools, and a program that links the MPI but ends before MPI_Init.
is_quiet_in_other_processes() {
    module tool.so "$HERE/tool.c"
    compile job "$HERE/job.c"
    echo '#include <mpi.h>
int main(void) { int flag; return MPI_Initialized(&flag); }' >early.c
    compile early early.c
    printf '#!/bin/bash\n./early\nLD_PRELOAD=./tool.so:%s ls >/dev/null\n./job\ntrue\n' "$LIBRARY" >script
    chmod +x script
    launch 2 "$RUN" --check nan ./script
    summed 2 host
    says_nothing
}

# By the other rank's first collective. The job may hang, so it is ended once Allfold has spoken.
names_ranks_without_it() {
    local words='^allfold: MPI_Init: rank 0 .* some ranks run without Allfold' launcher
    compile job "$HERE/job.c"
    timeout 60 "$MPIEXEC" -np 1 "$RUN" --timeout 10min ./job "$1" : -np 1 ./job "$1" >out 2>err &
    launcher=$!
    while kill -0 $launcher 2>/dev/null && ! grep -aEq "$words" err; do sleep 0.1; done
    kill $launcher 2>/dev/null || true
    wait $launcher || true
    has err "$words"
    ! grep -q '^sum' out || fail "the job went on"
}

"$@"
