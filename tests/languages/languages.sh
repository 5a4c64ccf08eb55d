# shellcheck shell=bash
# Fortran, Python and large counts. Fortran is compiled here, not by make,
# so that the build needs no Fortran compiler.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

HERE=$SOURCE/tests/languages PEER=$BUILD/tests/languages/peer
export ALLFOLD_REPORT=1
# Open MPI: start without probing for networks, and share the cores with whatever else runs.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1

has_large_counts() { grep -q '^#define HAVE_PMPI_ALLREDUCE_C' "$BUILD/config.h"; }

# compile INTERFACE: makes the program of that name from calls.F90.
compile() {
    local flags=(-D"$1" -ffree-line-length-none -w)
    if [[ $1 == USE_* ]]; then need_fortran_module "${1#USE_}"; else need_fortran; fi
    # Some interfaces declare no buffers, and since version 10 gfortran objects to varying types.
    if (($("$fortran" -dumpversion | cut -d. -f1) >= 10)); then flags+=(-fallow-argument-mismatch); fi
    if has_large_counts; then flags+=(-DLARGE_COUNTS); fi
    if has_sessions; then flags+=(-DSESSIONS); fi
    if "$MPICC" --showme:version &>/dev/null; then flags+=(-DSIZED_LOGICALS); fi
    exits 0 "$fortran" "${flags[@]}" "$HERE/calls.F90" -o "$1" \
        "$BUILD/tests/languages/.libs/libroute.a" -ldl ${TEST_INSTRUMENT:+"$TEST_INSTRUMENT"}
}

each_call_is_seen_once() {
    same "calls $(calls_on host MPI_) $(calls_on mpi MPI_)" "$(grep '^calls ' out)"
}

fortran() {
    local c=mixed
    compile "$1"
    launch 3 "$RUN" "./$1" all
    each_call_is_seen_once

    if has_large_counts; then c=mixed-large; fi
    launch 1 "$RUN" "./$1" mixed thread : -np 1 "$RUN" "$PEER" mixed : -np 1 "$RUN" "$PEER" "$c"
    each_call_is_seen_once

    ALLFOLD_TIMEOUT=20s launch 2 "$RUN" "./$1" constructors
    each_call_is_seen_once

    ALLFOLD_CHECK=nan launch 2 "$RUN" "./$1" nan
    has err 'NaN in the .* of rank 1 .*element 2 of 4 \(MPI_REAL\)'
}

computes_pi() {
    launch 2 "$@"
    same "$(cat out)" "pi is 3.141592654 after 65536 steps"
}

fortran_example() {
    need_fortran_module mpi_f08
    exits 0 "$fortran" "$SOURCE/examples/pi.f90" -o pi
    computes_pi "$RUN" ./pi
    same "$(calls_on host)" 32
    exits 0 "$fortran" "$SOURCE/examples/pi.f90" -o linked -L"${LIBRARY%/*}" \
        -Wl,-rpath,"${LIBRARY%/*}" -Wl,--no-as-needed -lallfold
    computes_pi ./linked
    same "$(calls_on host)" 32
}

# 2 ranks, 2 sizes, 3 rounds, 3 interfaces and 100 calls. No time is judged.
fortran_benchmark() {
    need_fortran
    exits 0 "$MPICC" -O2 -c "$HERE/speed_c.c"
    exits 0 "$fortran" -O2 "$HERE/speed.F90" speed_c.o -o speed
    launch 2 "$RUN" ./speed 3
    has out '^ +4096( +[0-9.]+){5}$'
    (($(calls_on host) >= 3600)) || fail "not every call took the host route"
}

no_fortran_is_linked() {
    exits 0 readelf -d "$LIBRARY" "$OWN_BACK_END"
    has out 'NEEDED.*libc\.'
    ! grep -E 'NEEDED.*(fort|mpifh|usempi)' out || fail "the library needs Fortran"
}

# A library with functions of its own under MPI's names, linked or loaded later.
namesakes() {
    cat >own.c <<'END'
void mpi_allreduce_(int *a, int *b, int *c, int *d, int *e, int *f, int *g) { *g = *a + *f; }
int mpi_comm_free(int a) { return a + 1; }
int use(void) { int n = 2, out = 0; mpi_allreduce_(&n, 0, 0, 0, 0, &n, &out); return mpi_comm_free(out); }
END
    echo 'int use(void); int main(void) { return use(); }' >linked.c
    echo '#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./own.so", RTLD_NOW), "use"))(); }' >late.c
    exits 0 cc -shared -fPIC own.c -o own.so
    exits 0 cc linked.c ./own.so -o linked
    exits 0 cc late.c -ldl -o late
    exits 5 "$RUN" ./linked
    exits 5 "$RUN" ./late
}

# huge_count ROUTE RANKS
huge_count() {
    has_large_counts || skip "this MPI has no MPI_Allreduce_c"
    (($(awk '/^MemAvailable/ { print int($2 / 2^20) }' /proc/meminfo) >= 6)) ||
        skip "needs 6 GiB of free memory"
    if [[ $1 == mpi ]]; then export ALLFOLD_ROUTE=mpi; fi
    launch "$2" "$RUN" "$PEER" huge "$1"
    has err "^allfold: $1 +$2 +$(($2 * (2 ** 31 / 4099 + 2) * 4099)) "
}

numpy() {
    need_mpi4py
    launch 3 "$RUN" "$python" -m mpi4py "$HERE/arrays.py"
    launch 2 "$RUN" "$python" "$SOURCE/examples/numpy_allreduce.py"
    same "$(xargs <out)" "mean 10.0 20.0 30.0 deviation 1.0 2.0 3.0"
    same "$(calls_on host)" 4
}

"$@"
