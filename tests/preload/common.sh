# shellcheck shell=bash
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

HERE=$SOURCE/tests/preload
# Open MPI: start without probing for networks, and share the cores with whatever else runs.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
# The wrappers of conda-forge name conda's own compilers.
export OMPI_CC=gcc OMPI_FC=gfortran MPICH_CC=gcc MPICH_FC=gfortran
link_flags=()

# use_mpi NAME: in place of this build's. Sets `abi`, and `version` to match the library's own words.
# TEST_OPENMPI5 and TEST_MPICH5 name environments with those from conda-forge.
# shellcheck disable=SC2034
use_mpi() {
    local prefix
    case $1 in
    openmpi | mpich)
        MPICC=mpicc.$1 MPIEXEC=mpiexec.$1 abi=$1
        command -v "$MPICC" >/dev/null || skip "needs $MPICC, as Debian installs it"
        if [[ $1 == openmpi ]]; then
            version="Open MPI v$("$MPICC" --showme:version 2>&1 | grep -Eo '[0-9]+(\.[0-9]+)+')"
        else
            version="MPICH Version:\\s+$(mpichversion | awk 'NR == 1 { print $NF }')"
        fi
        ;;
    openmpi5) prefix=${TEST_OPENMPI5:-} abi=openmpi version='Open MPI v5\.' ;;
    mpich5) prefix=${TEST_MPICH5:-} abi=mpich version='MPICH Version:\s+5\.' ;;
    standard) prefix=${TEST_MPICH5:-} abi=standard version='MPICH Version:\s+5\.' ;;
    esac
    if [[ -v prefix ]]; then
        [[ -n $prefix ]] || skip "needs TEST_OPENMPI5 and TEST_MPICH5"
        MPICC=$prefix/bin/mpicc MPIEXEC=$prefix/bin/mpiexec link_flags=("-Wl,-rpath,$prefix/lib")
        [[ $abi != standard ]] || MPICC+=_abi
    fi
    [[ " $BACK_ENDS " == *" $abi "* ]] || skip "built without the back end $abi"
}

# compile OUTPUT ARGUMENT...
compile() {
    [[ -n $MPICC ]] || skip "configured without an MPI compiler wrapper"
    exits 0 "$MPICC" -o "$@" "${link_flags[@]}" -ldl
}

module() { compile "$1" -shared -fPIC "${@:2}"; }

# A program without an MPI, which runs modules.
make_host() { exits 0 cc "$HERE/host.c" -o host -ldl; }

# compile_fortran OUTPUT ARGUMENT...: after has_fortran.
compile_fortran() { exits 0 "$fortran" "$HERE/job.F90" -o "$@" "${link_flags[@]}"; }

# summed RANKS ROUTE: what job.c prints on rank 0, so all ranks were one job.
summed() { has out "^sum $(($1 * ($1 + 1) / 2)) on route '$2'\$"; }

# All but the line with which a checked job ends.
said() { grep -a '^allfold' err | grep -av '^allfold: ALLFOLD_CHECK saw '; }

says_once() {
    same "$(said | wc -l)" 1
    has err "^allfold: $1"
}

says_nothing() { same "$(said)" ""; }
