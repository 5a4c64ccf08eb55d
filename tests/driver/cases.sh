# shellcheck shell=bash
# What Allfold assumes of the CUDA driver. The stand-in must behave as a real one does.

for area in pointers ipc vmm reset streams graphs kernels; do
    gpu_case "driver/$area" "$BUILD/tests/driver/test_$area"
    cuda_case "driver/$area/stand-in" env LD_LIBRARY_PATH="$BUILD/tests/fake_cuda/.libs" \
        "$BUILD/tests/driver/test_$area"
done
gpu_case driver/runtime "$BUILD/tests/driver/test_runtime"

# shellcheck disable=SC2086 # the launcher may have options
{
    gpu_case driver/beside-mpi/ob1 env OMPI_MCA_pml=ob1 \
        $MPIEXEC -n 2 "$BUILD/tests/driver/test_beside_mpi"
    gpu_case driver/beside-mpi/ucx env OMPI_MCA_pml=ucx,ob1 OMPI_MCA_pml_ucx_tls=any \
        OMPI_MCA_pml_ucx_devices=any UCX_TLS=self,sm,cuda_copy,cuda_ipc OMPI_MCA_osc=sm \
        $MPIEXEC -n 2 "$BUILD/tests/driver/test_beside_mpi"
}
