# shellcheck shell=bash
# With another vendor's driver loaded, large host buffers go to the MPI. The calls after them
# follow, and their CUDA buffers are staged.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

echo 'int unused;' | cc -shared -fPIC -xc - -o libamdhip64.so
"$SOURCE/tests/mpi/launch" 2 --stand-in ALLFOLD_SPLIT_NODE=2 ALLFOLD_ROUTE=nodes TEST_GPU_FIRST=1 \
    MALLOC_MMAP_THRESHOLD_=4096 "LD_PRELOAD=$LIBRARY:$PWD/libamdhip64.so" \
    -- order=any route=mpi reason='cannot handle' integer_sums \
    'reason=staged on the host' memory=device integer_sums
