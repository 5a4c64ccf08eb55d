# shellcheck shell=bash
# One library beside any MPI
# shellcheck source=tests/preload/common.sh
. "$SOURCE/tests/preload/common.sh"

# Sets RUN to that of an installation, and `back_ends` to its folder of those.
install_here() {
    [[ -f $BUILD/Makefile && -d $BUILD/src ]] || skip "needs the whole build folder"
    exits 0 make -s -C "$BUILD" install DESTDIR="$work/root"
    RUN=$(find "$work/root" -name allfold-run)
    back_ends=$(dirname "$(find "$work/root" -name "$MAIN_ABI.so")")
}

is_served() {
    launch 2 "$RUN" "$@"
    has out "$version"
    summed 2 host
    says_nothing
}

fortran_is_served() {
    compile_fortran fortran "$@"
    launch 2 "$RUN" --report ./fortran
    has out '^sum 3$'
    same "$(calls_on host) $(calls_on mpi)" "2 2"
}

one_install_serves() {
    use_mpi "$1"
    install_here
    compile job "$HERE/job.c"
    is_served ./job

    # Loaded late, the MPI is the module's own, and stays as local as it was.
    make_host
    module job.so "$HERE/job.c"
    launch 2 ./host ./job.so main
    grep '^the MPI is ' out >scope
    is_served ./host ./job.so main
    has out "^$(cat scope)\$"

    if has_fortran && [[ $abi != standard ]]; then
        fortran_is_served -fallow-argument-mismatch -w
        # The modules may be those of a later compiler.
        if "$fortran" -DF08 -fsyntax-only "$HERE/job.F90" 2>/dev/null; then fortran_is_served -DF08; fi
    fi
}

# Each MPI has other types. The behaviours are those of tests/mpi, compiled for this one.
folds_the_optional_types() {
    use_mpi "$1"
    compile types -w -D_GNU_SOURCE -I"$SOURCE" -I"$BUILD" \
        "$SOURCE"/tests/mpi/{buffer,exact,harness,nodes,optional_types,trial,types,usage}.c \
        "$BUILD"/tests/support/.libs/lib{reference,gpu}.a -lm
    launch 2 "$RUN" ./types every_optional_type chars_have_the_mpis_sign all_128_bits_count \
        what_the_mpi_rejects_gets_its_error
}

serves_condas_mpi4py() {
    use_mpi openmpi5
    install_here
    is_served "$TEST_OPENMPI5/bin/python" -m mpi4py "$HERE/job.py"
}

runs_without_a_back_end() {
    install_here
    rm "$back_ends/$MAIN_ABI.so"
    compile job "$HERE/job.c"
    launch 2 "$RUN" --report ./job
    summed 2 ''
    says_once "this program's MPI \\(/.*libmpi.*\\) needs the back end /.*/$MAIN_ABI\\.so, .* without Allfold\$"

    compile mean -I"$SOURCE/mpi" "$SOURCE/examples/weighted_mean.c" "$LIBRARY" -lm \
        -Wl,-rpath,"${back_ends%/*}"
    exits 1 "$MPIEXEC" -np 1 ./mean
    has err '^allfold: allfold_[a-z_]+ needs a back end'
}

runs_with_a_broken_back_end() {
    install_here
    : >"$back_ends/$MAIN_ABI.so"
    compile job "$HERE/job.c"
    launch 1 "$RUN" ./job
    summed 1 ''
    says_once "cannot use /.*/$MAIN_ABI\\.so: .*too short.* without Allfold\$"
}

# Its arguments fill whole words.
runs_on_an_unknown_mpi() {
    cat >mpi.c <<'END'
int PMPI_Get_version(int *major, int *minor) { return 0; }
int MPI_Init(int *argc, char ***argv) { return 0; }
long MPI_Bcast(long a, long b, long c, long d, long e) { return (a + b + c + d + e) >> 40; }
END
    echo 'int MPI_Init(int *, char ***); long MPI_Bcast(long, long, long, long, long);
int main(void) { return MPI_Init(0, 0) + MPI_Bcast(1L << 40, 2L << 40, 3L << 40, 4L << 40, 5L << 40); }' >main.c
    exits 0 cc -shared -fPIC mpi.c -Wl,-soname,libmpi.so.20 -o libmpi.so.20
    exits 0 cc main.c ./libmpi.so.20 -Wl,-rpath,"$PWD" -o main
    exits 15 "$RUN" ./main
    says_once "this program's MPI \\(.*libmpi.so.20\\) has neither .* without Allfold\$"
}

hides_what_the_mpi_lacks() {
    use_mpi openmpi
    ! nm -D "$("$MPICC" --showme:libdirs | cut -d ' ' -f 1)/libmpi.so" | grep MPI_Allreduce_c >/dev/null ||
        skip "needs an MPI without large counts"
    compile probing -fPIC -pie "$HERE/probing.c"
    launch 2 "$RUN" ./probing
    same "$(xargs <out)" "none none"

    module late.so "$HERE/probing.c"
    launch 2 "$RUN" ./probing ./late.so
    same "$(xargs <out)" "none none"

    # The front does not see this one come.
    module late.so -nostartfiles "$HERE/probing.c"
    launch 2 "$RUN" --report ./probing ./late.so
    same "$(sort out | xargs)" "refused 2 2 4 refused 2 6 0"
    same "$(calls_on host MPI_)" 4
}

a_serial_program_finds_no_mpi() {
    echo 'int MPI_Init(int *, char ***) __attribute__((weak)); int main(void) { return MPI_Init ? 1 : 3; }' >serial.c
    exits 0 cc -fPIC -pie serial.c -o serial
    exits 3 "$RUN" ./serial
    echo '#include <dlfcn.h>
int main(void) { return dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_NEXT, "MPI_Init") ? 1 : 3; }' >asks.c
    exits 0 cc -D_GNU_SOURCE asks.c -o asks -ldl
    exits 3 "$RUN" ./asks
}

loads_no_mpi_into_children() {
    exits 0 cat /proc/self/maps
    awk '$6 ~ /\.so/ { print $6 }' out | sort -u >plain
    exits 0 "$RUN" cat /proc/self/maps
    same "$(awk '$6 ~ /\.so/ { print $6 }' out | sort -u | comm -13 plain - | grep -Ev '/lib(dl|pthread)')" \
        "$(realpath "$LIBRARY")"
}

# The sanitizer still has its say, and the user's options hold.
starts_a_program_with_asan() {
    "$MPICC" -fsanitize=address -xc - -o probe <<<'int main(void) { return 0; }' 2>/dev/null ||
        skip "needs ASan"
    exits 0 "$MPICC" -fsanitize=address "$HERE/job.c" -o job -ldl
    export ASAN_OPTIONS=detect_leaks=0:exitcode=42
    launch 2 "$RUN" ./job
    summed 2 host
    echo '#include <stdlib.h>
int main(void) { volatile char *block = malloc(1); return block[1]; }' >overflow.c
    exits 0 cc -w -fsanitize=address overflow.c -o overflow
    exits 42 "$RUN" ./overflow
    has err heap-buffer-overflow
}

# No time is judged. Without its back end, the front hands calls straight to the MPI.
times_the_front() {
    local preload start name
    make_host
    compile speed -O2 "$HERE/speed.c"
    module speed.so -O2 "$HERE/speed.c"
    module no-plt.so -O2 -fno-plt "$HERE/speed.c"
    cp "$LIBRARY" front.so
    for preload in '' "$PWD/front.so" "$LIBRARY"; do
        echo "LD_PRELOAD=$preload"
        launch 1 env "LD_PRELOAD=$preload" ./speed
        has out '^MPI_Test [0-9.]+ ns'
        echo "  linked: $(head -n 1 out)"
        for name in speed.so no-plt.so; do
            launch 1 env "LD_PRELOAD=$preload" ./host ./$name main
            has out '^MPI_Test [0-9.]+ ns'
            echo "  in $name: $(head -n 1 out)"
        done
        start=${EPOCHREALTIME/./}
        for _ in {1..500}; do LD_PRELOAD=$preload /bin/true; done
        echo "  /bin/true: $(((${EPOCHREALTIME/./} - start) / 500)) us"
    done
}

"$@"
