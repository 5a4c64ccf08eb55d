# shellcheck shell=bash
# What ./quickstart would install, on a pretended bare machine: the PATH holds a few basic programs,
# and an apt-get that only takes notes and then fails, which ends the run.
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

"$@"
