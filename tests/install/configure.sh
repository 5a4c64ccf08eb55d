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

# with_cards STATUS LIST: with this build's MPI and toolkit.
with_cards() {
    [[ -f $BUILD/Makefile ]] || skip "needs the whole build folder"
    exits "$1" "$SOURCE/configure" -C MPICC="$(configured MPICC)" MPI_LIBS="$(configured MPI_LIBS)" \
        MPI_CPPFLAGS="$(configured MPI_CPPFLAGS)" NVCC="$(configured NVCC)" --with-cuda-arch="$2"
}

takes_cards_in_any_order_and_spelling() {
    with_cards 0 '90a;8.0+PTX,sm_80 86-real'
    has out 'CUDA .* for 80,86,90 and PTX'
    has Makefile '^NVCC_ARCH = +(-gencode [^ ]+ ){3}-gencode arch=compute_90,code=compute_90$'
    with_cards 1 native
    has err "'native' is none of .*80,.*90"
}

"$@"
