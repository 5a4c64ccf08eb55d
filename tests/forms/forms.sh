# shellcheck shell=bash
# The MPI alone is the reference for what each form of each collective does.
# shellcheck source=tests/preload/common.sh
. "$SOURCE/tests/preload/common.sh"

HERE=$SOURCE/tests/forms

keep_reference() {
    launch 3 "$@"
    cat results.? >reference
    ! grep -v 'error 0' reference || fail "the MPI alone fails"
}

gives_the_reference() {
    rm results.?
    launch 3 "$@"
    cat results.? | diff reference - >differences || fail "$*: $(head -n 4 differences)"
}

# Rank 1 holds NaNs in all that it sends. Each of the other ranks makes as many calls.
names_every_form() {
    exits 0 cc -D_GNU_SOURCE -shared -fPIC "$HERE/clock.c" -o clock.so -ldl
    gives_the_reference env "LD_PRELOAD=$PWD/clock.so" "$RUN" --check nan --check-action warn "$@"
    same "$(sed -n 's/^allfold: \(MPI_[A-Za-z_]*\) call .* NaN in .*/\1/p' err | sort -u | xargs)" \
        "$(cut -d ' ' -f 1 reference | grep -vi barrier | sort -u | xargs)"
    ! grep 'NaN in' err | grep -Ev ' of rank 1 \(' || fail "another rank has spoken"
    has err "^allfold: ALLFOLD_CHECK saw $(wc -l <reference) calls on all ranks: .*, 0 skipped$"
}

is_watched_and_checked() {
    gives_the_reference "$RUN" "$@"
    gives_the_reference "$RUN" --timeout 100s "$@"
    says_nothing
    gives_the_reference env ALLFOLD_SPLIT_NODE=2 "$RUN" --timeout 100s "$@"
    says_nothing
    names_every_form "$@"
}

# has_line FILE REGEX: a frame leads to the one line of that file that matches.
has_line() {
    has err "^allfold:     \[.\] #[0-9]+ .* at .*${1##*/}:$(grep -En -- "$2" "$1" | cut -d : -f 1)$"
}

has_libdw() { grep -q '^#define HAVE_LIBDW' "$BUILD/config.h"; }

in_c() {
    use_mpi "$1"
    compile forms "$HERE/forms.c"
    keep_reference ./forms
    same "$(cut -d ' ' -f 1 reference | sort -u | wc -l)" 66
    is_watched_and_checked ./forms
    [[ $abi != openmpi ]] || return 0
    compile large -DLARGE "$HERE/forms.c" -Wl,--no-as-needed
    gives_the_reference "$RUN" --timeout 100s ./large
    names_every_form ./large
}

in_fortran() {
    local flags=(-g -D"$2" -ffree-line-length-none -fallow-argument-mismatch -w) forms=66 mode call
    use_mpi "$1"
    if [[ $2 == USE_* ]]; then need_fortran_module "${2#USE_}"; else need_fortran; fi
    [[ $version != 'Open MPI v4'* ]] || flags+=(-DEXTENSIONS) forms=62
    exits 0 "$fortran" "${flags[@]}" "$HERE/forms.F90" -o forms
    keep_reference ./forms
    same "$(cut -d ' ' -f 1 reference | sort -u | wc -l)" "$forms"
    is_watched_and_checked ./forms
    ! has_libdw || has_line "$HERE/forms.F90" 'FORMS\(Bcast'

    for mode in call:Alltoall wait:Ibarrier; do
        call=${mode#*:}
        ! "$MPIEXEC" -np 3 "$RUN" --timeout 2s ./forms "${mode%:*}" >out 2>err || fail "no abort"
        has err "^allfold: MPI_$call call 1 on MPI_COMM_WORLD: rank [01] timed out .* for rank 2 on "
        has err '^allfold:   rank 2 was last in MPI_Gather call 1 on MPI_COMM_WORLD, '
        ! has_libdw || has_line "$HERE/forms.F90" 'the culprit'
    done
}

# The front does not see this module come, so it finds the large counts that the MPI lacks.
narrowed() {
    use_mpi openmpi
    compile forms "$HERE/forms.c"
    module plain.so "$HERE/forms.c"
    module large.so -DLARGE -nostartfiles "$HERE/forms.c"
    keep_reference ./forms ./plain.so
    gives_the_reference "$RUN" ./forms ./large.so
    names_every_form ./forms ./large.so
}

in_python() {
    need_mpi4py
    cat >job.py <<'END'
import numpy
from mpi4py import MPI

MPI.COMM_WORLD.Bcast(numpy.array([1, numpy.nan]))
END
    launch 2 "$RUN" --check nan "$python" job.py
    has err '^allfold: MPI_Bcast call 1 on MPI_COMM_WORLD: NaN '
    has err '^allfold:     \[0\] #0 [^ ]*/mpi4py/MPI\.'
    has err '^allfold:     \[0\] #[0-9]+ [^ ]*/libc\.so'
    ! grep -E '#[0-9]+ [^ ]*python[0-9.]*(\.so[0-9.]*)? ' err || fail "it shows the interpreter"
}

"$@"
