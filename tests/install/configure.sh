# shellcheck shell=bash
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

[[ ! -e $SOURCE/config.status ]] || skip "configure refuses a source folder that is configured"

refuses_unusable_paths() {
    local argument
    for argument in '--prefix=/opt/all fold' --libdir=/opt/a:b; do
        exits 1 "$SOURCE/configure" "$argument"
        has err 'cannot hold a space or a colon'
    done
    exits 1 "$SOURCE/configure" --prefix=/opt/a,b
    has err 'cannot hold a comma'
    exits 1 "$SOURCE/configure" --with-moduledir=modules
    has err 'moduledir needs an absolute path'
}

configured() { sed -n "s/^$1 = *//p" "$BUILD/Makefile"; }

# configures STATUS ARGUMENT...: with this build's MPI.
configures() {
    [[ -f $BUILD/Makefile ]] || skip "needs the whole build folder"
    exits "$1" "$SOURCE/configure" MPICC="$(configured MPICC)" MPI_LIBS="$(configured MPI_LIBS)" \
        MPI_CPPFLAGS="$(configured MPI_CPPFLAGS)" "${@:2}"
}

takes_other_mpis() {
    local other abi=mpich
    [[ $MAIN_ABI != mpich ]] || abi=openmpi
    other=$(command -v "mpicc.$abi") || skip "needs a second MPI, as Debian installs it"
    configures 0 --without-cuda --without-other-mpis
    has Makefile "^BACK_ENDS = +$MAIN_ABI\$"
    mkdir -p site/bin
    printf '#!/bin/sh\nexec %s "$@"\n' "$other" >site/bin/mpicc
    chmod +x site/bin/mpicc
    configures 0 --without-cuda --with-other-mpis="$PWD/site, $other"
    has out "back ends +$MAIN_ABI .*, $abi \\($PWD/site/bin/mpicc\\)"
    configures 1 --without-cuda --with-other-mpis=true
    has err 'other-mpis: true is no compiler wrapper'
}

# nm does not see the assembly of dlsym in such objects.
exports_the_same_with_lto() {
    configures 0 --without-cuda --without-other-mpis CFLAGS='-O1 -flto'
    exits 0 make liballfold.la
    same "$(nm -D --defined-only .libs/liballfold.so | cut -d ' ' -f 3)" \
        "$(nm -D --defined-only "$LIBRARY" | cut -d ' ' -f 3)"
}

with_cards() { configures "$1" -C NVCC="$NVCC" --with-cuda-arch="$2"; }

takes_cards_in_any_order_and_spelling() {
    with_cards 0 '90a;8.0+PTX,sm_80 86-real'
    has out 'CUDA .* for 80,86,90 and PTX'
    has Makefile '^NVCC_ARCH = +(-gencode [^ ]+ ){3}-gencode arch=compute_90,code=compute_90$'
    has Makefile '^KERNEL_ARCH = .*code=compute_90$'
    with_cards 1 hopper
    has err "'hopper' is none of .*80,.*90"
}

# A toolkit that knows the cards of CUDA 12.9, on a machine with the cards of the file `cards`.
pretend_cards() {
    mkdir bin
    # shellcheck disable=SC2016 # for the script to expand
    printf '#!/bin/bash\n[[ $1 == --list-gpu-code ]] || exec %q "$@"\nprintf "sm_%%s\\n" %s\n' \
        "$NVCC" '50 61 70 72 75 80 86 87 89 90 100 101 103 120 121' >bin/nvcc
    printf '#!/bin/sh\ncat %q\n' "$PWD/cards" >bin/nvidia-smi
    chmod +x bin/*
    NVCC=$PWD/bin/nvcc PATH=$PWD/bin:$PATH
}

# kernels_are_for LIST: as machine code, and nothing else.
kernels_are_for() {
    has out "CUDA .* for $1;"
    same "$(grep '^KERNEL_ARCH' Makefile | grep -o 'code=[^ ]*' | sed 's/code=sm_//' | paste -sd ,)" "$1"
}

# would_make TARGET REGEX
would_make() {
    exits 0 make -n "$1"
    has out "$2"
}

builds_for_every_card_or_those_here() {
    local every=70,80,90,100,120
    [[ $(uname -m) != aarch64 ]] || every=70,72,80,87,90,100,101,120
    pretend_cards
    configures 0 -C NVCC="$NVCC"
    kernels_are_for $every
    touch device/kernels.fatbin
    printf '%s\n' 8.9 6.1 12.3 8.9 >cards
    with_cards 0 native
    kernels_are_for 89,121
    would_make device/kernels.fatbin 'code=sm_89'
    would_make install-data-hook 'built only for compute capability 89,121'
    echo 'No devices were found' >cards
    with_cards 0 native
    kernels_are_for 80,90
    has err 'there is no card here'
}

# uses_the_toolkit_of DIR: whose bin/ holds an nvcc and nothing else.
uses_the_toolkit_of() {
    configures 0 --with-cuda NVCC="$PWD/$1/bin/nvcc"
    has Makefile "^CUDA_HOME = $CUDA_HOME\$"
    echo '__global__ void kernel() {}' >kernel.cu
    exits 0 "$(sed -n 's/^NVCC = //p' Makefile)" --ptx kernel.cu
}

finds_the_toolkit_behind_nvcc() {
    [[ -f $BUILD/Makefile ]] || skip "needs the whole build folder"
    [[ $CUDA_HOME != /usr ]] || skip "needs a toolkit in a folder of its own"
    local real
    real=$("$NVCC" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. _HERE_=//p')/nvcc
    mkdir -p {wrapper,link,empty}/bin
    printf '#!/bin/bash\nexec %q "$@"\n' "$real" >wrapper/bin/nvcc
    printf '#!/bin/sh\n' >empty/bin/nvcc
    chmod +x {wrapper,empty}/bin/nvcc
    ln -s "$real" link/bin/nvcc
    uses_the_toolkit_of wrapper
    uses_the_toolkit_of link
    # With cuda.h among the system's headers, the check would pass whatever nvcc says.
    configures 1 --with-cuda NVCC="$PWD/empty/bin/nvcc" ac_cv_have_decl_cuCtxGetId=no
    has err "no cuda.h .* under .*/empty, the toolkit of .*/empty/bin/nvcc"
}

"$@"
