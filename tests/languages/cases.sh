# shellcheck shell=bash

# language_case FUNCTION [ARGUMENT]...
language_case() {
    local name=${*,,}
    test_case "languages/${name//[ _]/-}" bash "$SOURCE/tests/languages/languages.sh" "$@"
}

tagged mpich,openmpi5 language_case fortran MPIF_H
tagged openmpi5 language_case fortran USE_MPI
tagged mpich,openmpi5 language_case fortran USE_MPI_F08
tagged openmpi5,sanitize language_case fortran_example
language_case fortran_benchmark
language_case no_fortran_is_linked
language_case namesakes
tagged mpich language_case huge_count host 2
tagged mpich language_case huge_count mpi 1
language_case numpy
