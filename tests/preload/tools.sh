# shellcheck shell=bash
# Profiling tools beside Allfold
# shellcheck source=tests/preload/common.sh
. "$SOURCE/tests/preload/common.sh"

# Of job.c's calls, those that Allfold leaves to the MPI; and all but the one through PMPI_.
UNSERVED='MPI_Comm_split MPI_Allreduce MPI_Iallreduce MPI_Wait MPI_Comm_free'
ALL="MPI_Allreduce ${UNSERVED/MPI_Comm_free/MPI_Bcast MPI_Comm_free} MPI_Barrier"

tool_saw() { same "$(grep '^tool:' out)" "tool: $*"; }

sees_what_is_not_served() {
    local job
    module tool.so "$HERE/tool.c"
    case $1 in
    preloaded) compile job "$HERE/job.c" && job=(env "LD_PRELOAD=$PWD/tool.so" "$RUN" ./job) ;;
    linked) compile job "$HERE/job.c" "$PWD/tool.so" && job=("$RUN" ./job) ;;
    in_a_module)
        make_host
        module job.so "$HERE/job.c" "$PWD/tool.so"
        job=("$RUN" ./host ./job.so main)
        ;;
    esac
    ALLFOLD_CHECK=nan ALLFOLD_REPORT=1 launch 2 "${job[@]}"
    summed 2 host
    tool_saw "$UNSERVED"
    same "$(calls_on host) $(calls_on mpi)" "2 2"
    ! grep -a 'ahead of Allfold' err || fail "a false alarm"
    ALLFOLD_DISABLE=1 launch 2 "${job[@]}"
    tool_saw "$ALL"
}

# Its wrapper crashes until its constructor has run.
may_wrap_mmap() {
    echo '#include <dlfcn.h>
#include <stddef.h>
static void *(*next)(void *, size_t, int, int, int, long);
__attribute__((constructor)) static void begin(void) { next = dlsym(RTLD_NEXT, "mmap"); }
void *mmap(void *at, size_t n, int p, int f, int fd, long o) { return next(at, n, p, f, fd, o); }' >tracer.c
    exits 0 cc -D_GNU_SOURCE -shared -fPIC tracer.c -o tracer.so -ldl
    compile job "$HERE/job.c"
    exits 0 ./job
    LD_PRELOAD=$PWD/tracer.so ./job >/dev/null 2>&1 || skip "the MPI maps memory as early"
    launch 2 env "LD_PRELOAD=$PWD/tracer.so" "$RUN" ./job
    summed 2 host
}

# Its Fortran wrappers call its C ones, and so Allfold a second time. The other rank uses C.
sees_fortran() {
    use_mpi openmpi
    need_fortran
    module tool.so -DFORTRAN "$HERE/tool.c"
    compile job "$HERE/job.c" "$PWD/tool.so"
    compile_fortran fortran -DBESIDE_C -fallow-argument-mismatch -w "$PWD/tool.so"
    launch 1 "$RUN" --report ./fortran : -np 1 "$RUN" --report ./job
    has out '^sum 3$'
    tool_saw mpi_allreduce_ MPI_Allreduce MPI_Comm_free
    same "$(calls_on host) $(calls_on mpi)" "2 2"
}

# It has missed Open MPI's mpi_init_, so any call would crash it.
sees_no_fortran_if_it_wraps_c_alone() {
    use_mpi openmpi
    need_fortran
    module tool.so "$HERE/tool.c"
    compile_fortran fortran -fallow-argument-mismatch -w
    launch 2 env "LD_PRELOAD=$PWD/tool.so" "$RUN" --report ./fortran
    has out '^sum 3$'
    same "$(calls_on host) $(calls_on mpi)" "2 2"
}

# It wraps one Fortran procedure, and so needs no library of the MPI's to link.
need_not_link_the_mpi() {
    use_mpi openmpi
    need_fortran
    echo 'void pmpi_allreduce_(long, long, long, long, long, long, long);
void mpi_allreduce_(long a, long b, long c, long d, long e, long f, long g) { pmpi_allreduce_(a, b, c, d, e, f, g); }' >tool.c
    exits 0 cc -shared -fPIC tool.c -o tool.so
    compile_fortran fortran -fallow-argument-mismatch -w
    launch 2 env "LD_PRELOAD=$PWD/tool.so" "$RUN" --report ./fortran
    same "$(calls_on host) $(calls_on mpi)" "2 2"
}

# may_change_the_world COLOR KEY SUM: as expressions in the rank.
may_change_the_world() {
    cat >tool.c <<END
#include <mpi.h>
static MPI_Comm world;
int MPI_Init(int *c, char ***v) { int rank; PMPI_Init(c, v); PMPI_Comm_rank(MPI_COMM_WORLD, &rank); return PMPI_Comm_split(MPI_COMM_WORLD, $1, $2, &world); }
int MPI_Comm_size(MPI_Comm comm, int *size) { return PMPI_Comm_size(world, size); }
int MPI_Comm_rank(MPI_Comm comm, int *rank) { return PMPI_Comm_rank(world, rank); }
int MPI_Reduce(const void *a, void *b, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm comm) { return PMPI_Reduce(a, b, n, t, op, root, world); }
END
    cat >main.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void) { int rank, sum = 0; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
MPI_Reduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); if (rank == 0) printf("%d\n", sum); return MPI_Finalize(); }
END
    module tool.so tool.c
    compile main main.c "$PWD/tool.so"
    launch 3 "$RUN" ./main
    same "$(sort out | xargs)" "$3"
    has err '^allfold: a tool gives this program an MPI_COMM_WORLD of its own'
}

may_split_the_world() { may_change_the_world 'rank % 2' 0 '1 2'; }

# The middle rank keeps its number.
may_reverse_the_world() { may_change_the_world 0 -rank 3; }

may_stand_ahead_and_pass_calls_on() {
    module tool.so -DCHAINS "$HERE/tool.c"
    compile job "$HERE/job.c"
    launch 2 env ALLFOLD_CHECK=nan "LD_PRELOAD=$PWD/tool.so:$LIBRARY" ./job
    summed 2 host
    tool_saw "$ALL"
    says_nothing
}

# traced FUNCTION: rank 0's calls.
traced() { grep -c "^ENTER  *0 .*\"$1\"" trace; }

eztrace_traces_the_rest() {
    use_mpi openmpi
    command -v eztrace otf2-print >/dev/null || skip "needs EZTrace and OTF2's tools"
    compile job "$HERE/job.c"
    launch 2 eztrace -t openmpi "$RUN" --check nan ./job
    summed 2 host
    says_nothing
    otf2-print job_trace/eztrace_log.otf2 >trace
    same "$(traced MPI_Allreduce) $(traced MPI_Comm_split) $(traced MPI_Barrier)" "1 1 0"
}

"$@"
