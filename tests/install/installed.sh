# shellcheck shell=bash
# Uses an installation as a site's users would, with no source or build tree. .ci/install sets
# PREFIX, LIBDIR, MPICC and MPIEXEC.
BUILD=/nowhere
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

examples=$PREFIX/share/doc/allfold/examples
version=$("$PREFIX/bin/allfold-run" --version | awk 'NR == 1 { print $NF }')
mpifort=${MPICC/mpicc/mpifort}

needs() { command -v "$1" >/dev/null || skip "needs $1"; }

takes_host() {
    ALLFOLD_REPORT=1 launch 2 "$@"
    (($(calls_on host) > 0)) || fail "no call took the host route"
}

computes_the_mean() {
    takes_host ./app
    has out '^mean of 3 points: 1.000, 2.000, .* route host$'
}

# As a program whose libraries make the MPI calls, this names nothing of Allfold's.
echo 'int main(void) { return 0; }' >indirect.c
keeps_the_library() {
    exits 0 readelf -d app
    has out 'NEEDED.*liballfold\.so\.0'
}

runs_an_unchanged_solver() {
    exits 0 "$MPICC" -I"$examples/.." "$examples"/cg/{solver,exchange_mpi,vectors_host}.c \
        -o cg -lm -ldl
    launch 2 ./cg 16
    grep -Ev ' (ms|us)\b' out >stock
    takes_host "$PREFIX/bin/allfold-run" ./cg 16
    grep -Ev ' (ms|us)\b' out >allfold
    same_results 2 stock allfold
}

# allfold-bench has the MPI of the build.
runs_an_unchanged_program() {
    runs_an_unchanged_solver
    launch 2 "$PREFIX/bin/allfold-bench" --sizes 8 --time 0.001 --csv
    has out '^collective,.*,host,'
}

exports_of() { nm -D --defined-only "$1/liballfold.so.0" | awk '{ print $3 }' | sort; }

# runs_programs_linked_against PREFIX: of an earlier release.
runs_programs_linked_against() {
    local flags=(-I"$1/include" -L"$1/lib" '-Wl,--as-needed,--push-state,--no-as-needed' -lallfold '-Wl,--pop-state')
    [[ -d $1 ]] || skip "needs a build of the release"
    same "$(comm -23 <(exports_of "$1/lib") <(exports_of "$LIBDIR"))" ""
    exits 0 "$MPICC" "$examples/weighted_mean.c" -o app "${flags[@]}" -lm
    LD_LIBRARY_PATH=$LIBDIR computes_the_mean
    needs "$mpifort"
    exits 0 "$mpifort" "$examples/pi.f90" -o pi "${flags[@]}"
    LD_LIBRARY_PATH=$LIBDIR takes_host ./pi
    has out '^pi is 3.141592654 '
}

builds_with_pkg_config() {
    local flags
    export PKG_CONFIG_PATH=$LIBDIR/pkgconfig
    same "$(pkg-config --modversion allfold)" "$version"
    read -ra flags <<<"$(pkg-config --cflags --libs allfold) -Wl,-rpath,$LIBDIR"
    exits 0 "$(pkg-config --variable=mpicc allfold)" "$examples/weighted_mean.c" -o app "${flags[@]}" -lm
    computes_the_mean
    exits 0 "$MPICC" -Wl,--as-needed indirect.c -o app "${flags[@]}"
    keeps_the_library
}

# configures STATUS LANGUAGE WANTED [ARGUMENT]...
configures() {
    needs cmake
    exits "$1" cmake -S "$SOURCE/tests/install/project" -B . -DCMAKE_PREFIX_PATH="$LIBDIR/cmake" \
        -DLANGUAGE="$2" -DWANTED="$3" "${@:4}"
}

builds_with_cmake() {
    configures 0 C "$version" -DSOURCE="$examples/weighted_mean.c"
    exits 0 cmake --build .
    computes_the_mean
    configures 0 C "$version" -DSOURCE="$work/indirect.c" -DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed
    exits 0 cmake --build .
    keeps_the_library
}

builds_fortran_with_cmake() {
    needs "$mpifort"
    needs gfortran
    configures 0 Fortran "" -DSOURCE="$examples/pi.f90"
    exits 0 cmake --build .
    takes_host ./app
}

builds_with_the_fortran_module() {
    local flags=(-ffree-line-length-none "$SOURCE/tests/totals/module.F90" -o app -L"$LIBDIR" "-Wl,-rpath,$LIBDIR")
    need_fortran_module mpi_f08
    exits 0 "$fortran" -I"$PREFIX/include" "${flags[@]}" -lallfold_fortran -lallfold
    ALLFOLD_CHECK=nan launch 2 ./app
    exits 0 "$fortran" "$PREFIX/include/allfold/allfold.f90" "${flags[@]}" -lallfold
    ALLFOLD_CHECK=nan launch 2 ./app
}

builds_a_kernel_with_cmake() {
    PATH+=:/usr/local/cuda/bin
    needs nvcc
    configures 0 CUDA "COMPONENTS;device" -DSOURCE="$examples/device/average.cu" \
        -DCMAKE_CUDA_ARCHITECTURES=80-virtual
    exits 0 cmake --build .
}

refuses_other_cmake_versions() {
    local wanted
    for wanted in "$version;EXACT" "${version%.*}" 0.1 0...99 "0...$version"; do
        configures 0 NONE "$wanted;COMPONENTS;device"
    done
    for wanted in "$version.1" 99 "0...<$version"; do
        configures 1 NONE "$wanted;COMPONENTS;device"
        has err "version: $version"
    done
    configures 1 NONE "COMPONENTS;device;host"
    has err "no component 'host'"
    configures 1 NONE ""
    has err "no MPI"
}

works_after_a_move() {
    mv "$PREFIX" moved
    # shellcheck disable=SC2064 # as they are now
    trap "mv '$work/moved' '$PREFIX'; rm -rf '$work'" EXIT
    LIBDIR=$work/moved${LIBDIR#"$PREFIX"} examples=$work/moved${examples#"$PREFIX"}
    configures 0 C "" -DSOURCE="$examples/weighted_mean.c"
    exits 0 cmake --build .
    computes_the_mean
}

# averages_in_python PYTHON [STARTER]...
averages_in_python() {
    launch 2 "${@:2}" "$1" -c 'import array, allfold
from mpi4py import MPI
x = allfold.allreduce(array.array("f", [MPI.COMM_WORLD.rank]), op="avg")
assert x[0] == 0.5 and allfold.last_route() == "host"'
}

python=/usr/bin/python3
needs_modules() { "$python" -c "import $1" 2>/dev/null || skip "needs Python's $1"; }

# Nothing but the package says where the library is, and both have moved.
imports_in_python() {
    needs_modules mpi4py
    cp -a "$PREFIX" moved
    PYTHONPATH=$(find "$work/moved" -path '*/allfold/py.typed' | sed 's|/allfold/py.typed$||')
    export PYTHONPATH
    averages_in_python "$python"
    exits 0 "$python" -c 'import allfold; print(open("/proc/self/maps").read())'
    has out "$work/moved/.*liballfold"
    same "$(cd "$PYTHONPATH" && find allfold -name '*.py' | sort)" "$(package_files)"
}

package_files() { git -C "$SOURCE/python" ls-files '*.py' | sort; }

# installs_with_pip wheel|git
installs_with_pip() {
    local package=git+file://$SOURCE pip=(env/bin/python -m pip --isolated --no-cache-dir)
    needs_modules 'mpi4py, setuptools, pip, venv, wheel'
    exits 0 "$python" -m venv --system-site-packages --without-pip env
    if [[ $1 == wheel ]]; then
        exits 0 git clone "file://$SOURCE" clone
        exits 0 "${pip[@]}" wheel --no-index --no-build-isolation --no-deps ./clone
        rm -rf clone
        package=allfold-$version-py3-none-any.whl
    fi
    exits 0 "${pip[@]}" install --no-index --no-build-isolation "$package"
    same "$(cd env/lib/python*/site-packages && ls allfold/py.typed && find allfold -name '*.py' | sort)" \
        "allfold/py.typed"$'\n'"$(package_files)"
    averages_in_python "$work/env/bin/python" "$PREFIX/bin/allfold-run"
    averages_in_python "$work/env/bin/python" env "LD_LIBRARY_PATH=$LIBDIR"
    averages_in_python "$work/env/bin/python" env "PATH=$PREFIX/bin:$PATH"
}

# loads_as_a_module PROGRAM: modulecmd or lmod
loads_as_a_module() {
    local tool=$1
    needs "$tool"
    module() {
        exits 0 "$tool" bash "$@"
        eval "$(cat out)" || fail "module $*"
    }
    unset MANPATH LOADEDMODULES _LMFILES_
    export MODULEPATH=$PREFIX/share/modulefiles HOME=$work
    module help allfold
    has err 'ABIs of MPI: [a-z]'
    same "$(sed -n 's/.*ABIs of MPI: \(.*\)\.$/\1/p' err | xargs -n 1 | sort)" \
        "$(basename -s .so "$LIBDIR"/allfold/*.so | sort)"
    has <(grep -o '/.*README.md' err | xargs cat) '^# Allfold'
    module load allfold
    same "$LOADEDMODULES" "allfold/$version"
    same "$(command -v allfold-run)" "$PREFIX/bin/allfold-run"
    same "${MANPATH/%::/:}" "$PREFIX/share/man:"
    same "$(pkg-config --variable=libdir allfold)" "$LIBDIR"
    [[ -f ${CMAKE_PREFIX_PATH%%:*}/Allfold/AllfoldConfig.cmake ]] || fail "CMake would not find it"
    [[ -f ${PYTHONPATH%%:*}/allfold/__init__.py ]] || fail "Python would not find it"
    exits 0 "$MPICC" "$examples/weighted_mean.c" -o app -lallfold -lm
    computes_the_mean
    module unload allfold
    [[ $(env | grep -E '^([A-Z]+_?)*PATH=' | grep -v ^MODULEPATH) != *"$PREFIX"* ]] || fail "a path stays"
}

"$@"
