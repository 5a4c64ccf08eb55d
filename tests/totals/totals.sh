# shellcheck shell=bash
# Totals from Python, from Fortran and in the solver.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

HERE=$SOURCE/tests/totals CG=$BUILD/examples/cg/cg
# Open MPI: start without probing for networks, and share the cores with whatever else runs.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1

# fsum SET
fsum() {
    need_mpi4py
    [[ $1 == portable ]] || grep -qw "${1/512/512dq}" /proc/cpuinfo || skip "this CPU lacks $1"
    ALLFOLD_SIMD=$1 launch 2 "$RUN" "$python" "$HERE/fsum.py" host
    has out '^240 totals are exact'
}

fsum_on_gpu() {
    need_mpi4py
    "$python" -c 'import cupy' 2>/dev/null || skip "needs CuPy"
    ALLFOLD_REPORT=1 ALLFOLD_ROUTE=gpu-direct launch 2 "$RUN" "$python" "$HERE/fsum.py" gpu
    has out '240 totals are exact; kernels have read [1-9]'
}

# fortran_module INTERFACE: from the module's source, as with another compiler.
fortran_module() {
    local sizes
    need_fortran_module mpi_f08
    echo '#include "mpi/allfold.h"
#include "device/allfold/device/comm.h"
#include <stdio.h>
int main(void) { printf("%zu %zu", sizeof(allfold_accumulator), sizeof(allfold_device_comm)); }' >sizes.c
    exits 0 "$MPICC" -I"$SOURCE" sizes.c -o sizes
    sizes=$(./sizes)
    exits 0 "$fortran" -O2 -Wall -Werror -std=f2018 -c "$SOURCE/fortran/allfold.f90"
    exits 0 "$fortran" -O2 -D"$1" -ffree-line-length-none "$HERE/module.F90" allfold.o -o module \
        -L"${LIBRARY%/*}" -Wl,-rpath,"${LIBRARY%/*}" -lallfold ${TEST_INSTRUMENT:+"$TEST_INSTRUMENT"}
    ALLFOLD_CHECK=nan launch 2 ./module
    same "$(cat out)" "$("$RUN" --version | awk 'NR == 1 { print $NF }') $sizes"
    # Whether a named section is copied is up to the compiler, but no total may be wrong.
    ALLFOLD_CHECK=nan "$MPIEXEC" -np 2 ./module named >out 2>err || has err 'a section unpacked'
}

# Each function, whatever it returns, is bound, wrapped, public and tried.
fortran_module_has_all_of_the_header() {
    local module=$SOURCE/fortran/allfold.f90 functions
    constants() { grep -oE 'ALLFOLD_\w+( =)? [0-9]+' "$1" | tr -d '= ' | sort; }
    names() { grep -oP "$@" | sort -u; }
    same "$(constants "$module")" "$(constants "$SOURCE/mpi/allfold.h")"
    functions=$(names '\ballfold_\w+(?=\()' "$SOURCE/mpi/allfold.h")
    same "$(names "name='\Kallfold_(?!fortran_)\w+" "$module")" "$functions"
    same "$(names '(subroutine|function) \Kallfold_\w+' "$module")" "$functions"
    same "$(sed -n '/^ *public ::/,/^$/p' "$module" | names 'allfold_\w+')" "$functions"
    same "$(names '\ballfold_\w+(?=\()' "$HERE/module.F90")" "$functions"
}

# bits FILE RANKS COMMAND...
bits() {
    launch "$2" "$RUN" "${@:3}" 24
    grep -aoE '(iterations|residual|error|bits)  .*' out >"$1"
    has "$1" '^bits +0x'
}

# solver_keeps_its_bits [SUFFIX]: as those of one rank on the host.
solver_keeps_its_bits() {
    local ranks
    bits first 1 "$CG" --exact
    awk '$1 == "error" { right = $2 < 1e-7 } END { exit !right }' first || fail "a wrong solution"
    for ranks in {1..7}; do
        bits next "$ranks" "$CG${1:-}" --exact
        same "$(cat next)" "$(cat first)"
    done
}

solver_drifts_without_the_option() {
    bits first 1 "$CG"
    bits next 3 "$CG"
    ! cmp -s first next || fail "the bits cannot tell an exact sum from a plain one"
    exits 1 "$MPIEXEC" -np 1 "$CG" --exact
    has err '--exact needs Allfold'
}

# No time is judged, but it checks its results.
benchmark() {
    launch 2 "$BUILD/tests/totals/bench" 1
    has out '^host, 2 ranks: sum, 60 bits( +[0-9.]+){4}$'
    has out '^100 elements a rank, 2 ranks( +[0-9.]+){4}$'
}

"$@"
