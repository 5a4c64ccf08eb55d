# shellcheck shell=bash
# languages.sh fortran INTERFACE | numpy: the report shows every call on the host route.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

export ALLFOLD_REPORT=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1

fortran() {
    local flags=(-D"$1" -ffree-line-length-none -w) prefix=MPI name
    if [[ $1 == USE_* ]]; then need_fortran_module "${1#USE_}"; else need_fortran; fi
    if (($("$fortran" -dumpversion | cut -d. -f1) >= 10)); then flags+=(-fallow-argument-mismatch); fi
    cp "$SOURCE/tests/requests/forms.F90" .
    if "$MPICC" --showme:version 2>&1 | grep -q 'Open MPI 4'; then
        prefix=MPIX
        sed -i 's/^  use mpi_f08$/&\n  use mpi_f08_ext/' forms.F90
    fi
    for name in ALLREDUCE REDUCE REDUCE_SCATTER_BLOCK REDUCE_SCATTER SCAN EXSCAN; do
        flags+=("-D${name}_INIT=${prefix}_${name}_INIT")
    done
    exits 0 "$fortran" "${flags[@]}" forms.F90 -o forms ${TEST_INSTRUMENT:+"$TEST_INSTRUMENT"}
    launch 2 "$RUN" ./forms
    same "$(calls_on host MPI_) $(calls_on mpi MPI_)" "38 0"
}

numpy() {
    need_mpi4py
    launch 2 "$RUN" "$python" "$SOURCE/tests/requests/forms.py"
    same "$(calls_on host MPI_I) $(calls_on mpi MPI_) $(calls_on mpi MPI_Ibarrier)" "10 2 2"
}

"$@"
