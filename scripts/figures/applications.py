"""Debian's builds of real programs, with small inputs, and how to tell that two runs agree.

apt-get install quantum-espresso quantum-espresso-data nwchem-openmpi cp2k gpaw scalapack-mpi-test
    libpetsc-real3.18-dev libpetsc3.18-dev-examples lammps lammps-examples openfoam
    openfoam-examples
"""

import math
import re
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

from figures.jobs import Jobs

INPUTS = Path(__file__).resolve().parent / "inputs"
# Of a number's size, or of 1. Some of the programs share out their work differently in each run.
TOLERANCE = 1e-8
# Shares come from a run of their own, since --compare gives half of the calls to the MPI.
SIDES = {"stock": None, "allfold": "--report", "compared": "--compare"}


@dataclass
class Application:
    title: str
    command: str
    results: tuple[str, ...]  # each pattern must match, and what it captures must agree
    prepare: str = ""  # a shell command, in a folder with the inputs
    variables: dict[str, str] = field(default_factory=dict)
    ranks: int = 2


ESPRESSO = Application(
    "Quantum ESPRESSO, silicon", "pw.x -in espresso.in",
    (r"^! +total energy += (.*)", r"force = (.*)", r"achieved in (.*)", r"JOB DONE"))
APPLICATIONS = {
    "espresso": ESPRESSO,
    # On two ranks each of its pools has one, and gathers from nobody.
    "espresso-4": replace(ESPRESSO, title="the same, 4 ranks on the 2 cores", ranks=4,
                          variables={"OMPI_MCA_rmaps_base_oversubscribe": "1"}),
    "nwchem": Application(
        "NWChem, water", "nwchem.openmpi nwchem.nw",
        (r"Total DFT energy = (.*)", r"Total MP2 energy (.*)", r"^ +\d [OH]((?: +[-.\d]+){6})$"),
        variables={"NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/"}),
    "cp2k": Application(
        "CP2K, two waters", "cp2k.psmp -i cp2k.inp",
        (r"ENERGY\| Total.*:(.*)", r"SCF run converged in (.*)",
         r"^ +\d +\d +[OH]((?: +[-.\d]+){3})$"),
        variables={"CP2K_DATA_DIR": "/usr/share/cp2k"}),
    "gpaw": Application(
        "GPAW, water", "gpaw python gpaw_water.py", (r"^result (.*)", r"^Converged after (.*)")),
    "scalapack": Application(
        "ScaLAPACK, the tests of LU", "./xdlu",
        (r"^WALL((?: +\d+){7})", r"^WALL.* (\w+)$", r"(\d+) tests completed and passed",
         r" 0 tests completed and failed"),
        # Of the package's grids, those of two ranks.
        r"ln -s /usr/lib/*/scalapack/openmpi-tests/xdlu . && sed -E "
        r"-e 's/^.*(number of process grids)/2 \1/' -e 's/^.*(values of P)/1 2 \1/' "
        r"-e 's/^.*(values of Q)/2 1 \1/' /usr/share/scalapack/LU.dat >LU.dat"),
    "petsc": Application(
        "PETSc, CG with hypre's BoomerAMG",
        "./ex2 -m 500 -n 500 -ksp_type cg -pc_type hypre -ksp_rtol 1e-10 -ksp_monitor "
        "-ksp_converged_reason",
        (r"KSP Residual norm (.*)", r"^Linear solve converged (.*)", r"^Norm of error (.*)"),
        "mpicc.openmpi -O2 /usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex2.c "
        "-o ex2 $(pkg-config --cflags --libs PETSc)"),
    "lammps": Application(
        "LAMMPS, `peptide`", "lmp -in in.peptide -log none",
        (r"^((?:TotEng|PotEng|E_dihed|E_coul) += .*)", r"^Total wall time"),
        "cp /usr/share/lammps/examples/peptide/*.peptide ."),
    "openfoam": Application(
        "OpenFOAM, `cavity`", "icoFoam -parallel",
        (r"Solving for (.*)", r"^Courant Number (.*)", r"^End$"),
        "cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity/* . "
        "&& cp decomposeParDict system && blockMesh && decomposePar",
        {"WM_PROJECT_DIR": "/usr/share/openfoam"}),
}


def agree(one: str, other: str) -> bool:
    try:
        return math.isclose(float(one), float(other), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except ValueError:
        return one == other


def disagreement(application: Application, stock: str, output: str) -> str | None:
    for pattern in application.results:
        expected, found = (re.findall(r"[^\s,]+", " ".join(re.findall(pattern, text, re.M)))
                           for text in (stock, output))
        if not expected:
            return f"without Allfold, no line matches '{pattern}'"
        for one, other in zip_longest(expected, found, fillvalue="nothing"):
            if not agree(one, other):
                return f"'{pattern}' finds {other}, and without Allfold {one}"
    return None


def run_side(jobs: Jobs, name: str, side: str) -> str:
    """In a fresh folder, or the program might restart from an earlier run's files."""
    application = APPLICATIONS[name]
    variables = jobs.variables("default", application.ranks) | application.variables | {
        "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    option = SIDES[side]
    front = [] if option is None else [jobs.build.program("tools/allfold-run"), option,
                                       "--report-file", str(jobs.results / f"{name}-{side}.json")]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
        if application.prepare:
            jobs.run(f"{name}-prepare.txt", ["sh", "-c", application.prepare], variables,
                     Path(folder))
        jobs.run(f"{name}-{side}.txt",
                 [*jobs.launcher("default", application.ranks), *front,
                  *application.command.split()], variables, Path(folder))
    return (jobs.results / f"{name}-{side}.txt").read_text(errors="replace")


def run_application(jobs: Jobs, name: str) -> None:
    """A run that fails or disagrees leaves an empty report, of which no table can be made."""
    failures = jobs.failures
    outputs = {side: run_side(jobs, name, side) for side in SIDES}
    stock = outputs.pop("stock")
    for side, output in outputs.items():
        if why := disagreement(APPLICATIONS[name], stock, output):
            jobs.fail(f"{name}-{side}.txt: {why}")
        if jobs.failures > failures:
            (jobs.results / f"{name}-{side}.json").write_bytes(b"")
