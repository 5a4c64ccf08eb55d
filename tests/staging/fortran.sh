# shellcheck shell=bash
# fortran.sh INTERFACE: requests.F90 on the stand-in driver, linked and loaded late.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_opal_cuda_support=0 OMPI_MCA_accelerator=null
export LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

need_fortran_module "${1#USE_}"
flags=(-D"$1" -ffree-line-length-none -w)
if (($("$fortran" -dumpversion | cut -d. -f1) >= 10)); then flags+=(-fallow-argument-mismatch); fi
if grep -q 'define HAVE_PMPI_REQUEST_GET_STATUS_ANY' "$BUILD/config.h"; then
    flags+=(-DHAVE_GET_STATUS_ANY)
fi
exits 0 "$fortran" "${flags[@]}" -shared -fPIC "$SOURCE/tests/staging/requests.F90" -o requests.so \
    "$BUILD/tests/languages/.libs/libroute.a" "$BUILD/tests/support/.libs/libgpu.a" -ldl \
    ${TEST_INSTRUMENT:+"$TEST_INSTRUMENT"}

echo 'void run(void); int main(void) { run(); }' >linked.c
echo '#include <dlfcn.h>
int main(void) { ((void (*)(void))dlsym(dlopen("./requests.so", RTLD_NOW), "run"))(); }' >late.c
exits 0 cc linked.c ./requests.so -o linked
exits 0 cc late.c -ldl -o late
for program in linked late; do
    launch 2 "$RUN" "./$program"
    same "$(xargs <out)" "passed passed"
done
ALLFOLD_ROUTE=mpi launch 2 "$RUN" ./linked
same "$(xargs <out)" "passed passed"
