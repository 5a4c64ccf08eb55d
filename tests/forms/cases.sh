# shellcheck shell=bash
# Every form of every collective, in each language, on each MPI that this build has a back end for.

forms_case() {
    local name=${*,,}
    test_case "forms/${name//[ _]/-}" bash "$SOURCE/tests/forms/forms.sh" "$@"
}

for mpi in openmpi mpich openmpi5 standard; do
    forms_case in_c "$mpi"
done
for interface in MPIF_H USE_MPI USE_MPI_F08; do
    forms_case in_fortran openmpi "$interface"
    forms_case in_fortran mpich "$interface"
done
forms_case narrowed
forms_case in_python
