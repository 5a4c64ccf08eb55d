# shellcheck shell=bash
# What ./quickstart would install, on a pretended bare machine: the PATH holds a few basic programs,
# and an apt-get that only takes notes and then fails, which ends the run.
# And what it shows of this build.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

# pretend PROGRAM SCRIPT
pretend() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

stops() { exits 1 env -i PATH="$work/bin" "$BASH" "$SOURCE/quickstart" --build-dir=build "$@"; }

mkdir bin
for program in dirname realpath uname env; do ln -s "$(command -v "$program")" bin/; done
pretend apt-get 'echo "$*" >>asked; exit 1'
pretend dpkg-query 'exit 1'
pretend id 'echo 0'

installs_what_a_bare_machine_lacks() {
    stops
    has asked '^install .* gcc .* make pkg-config libhwloc-dev libboost-context-dev libdw-dev .*openmpi-bin libopenmpi-dev$'
    stops check
    has asked ' libcmocka-dev .*lammps lammps-examples hpcc$'
}

uses_sudo_unless_root() {
    pretend id 'echo 1000'
    stops
    has err 'no sudo. Please run as root: apt-get install gcc'
    pretend sudo 'echo sudo "$@" >>asked; exit 1'
    stops
    has asked '^sudo .*apt-get install .* libopenmpi-dev'
}

leaves_the_users_mpi_alone() {
    pretend mpiexec true
    stops check
    has err 'mpiexec has no mpicc beside it'
    pretend mpicc true
    stops check
    has asked '^install .* libhwloc-dev'
    ! grep -E 'mpi|lammps|hpcc' asked || fail "it would install another MPI"
}

lists_what_another_system_needs() {
    rm bin/apt-get
    stops
    has err '^  hwloc 2, with headers$'
    has err '^  an MPI, with mpicc$'
}

# shows NVIDIA_SMI: the part after the build, with both streams in `out`.
shows() {
    pretend nvidia-smi "$1"
    ln -s "$BUILD"/{examples,tests,tools} .
    # shellcheck disable=SC2016 # that shell expands them
    exits 0 env PATH="$work/bin:$PATH" "$BASH" -c '. "$SOURCE/quickstart" && build=$PWD && show 2>&1'
    has out '^\$ .* tools/allfold-run --compare examples/cg/cg '
    has out '^float SUM +16 MiB .* host'
    has out '^== For your own program: .* --compare \./program$'
}

verdicts() { grep -Eac '^allfold: verdict: Allfold (saves|loses) ' out; }

shows_a_verdict_on_the_host() {
    shows false
    same "$(verdicts)" 1
    has out '^allfold: compare: MPI_Allreduce .* us/call, and .* by the MPI'
    has out '^== No GPU here'
}

shows_a_verdict_and_the_graph_on_a_gpu() {
    shows 'echo GPU 0'
    cat out
    same "$(verdicts)" 2
    has compare-GPU.txt '^allfold: gpu-direct +[1-9]'
    has out '^\$ .* examples/cg/cg-graph$'
    same "$(grep -ac '^each ' out)" 2
    has out '^float SUM +16 MiB .* gpu-direct'
}

"$@"
