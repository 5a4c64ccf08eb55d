# shellcheck shell=bash

tagged mpich,openmpi5,waits \
    test_case slurm/jobs-run-under-srun "$SOURCE/tests/slurm/cluster" bash \
    "$SOURCE/tests/slurm/jobs.sh"
