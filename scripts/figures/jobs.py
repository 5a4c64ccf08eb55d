"""Starts the jobs that are measured, and appends what each prints to a file."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
LONGEST_JOB_SECONDS = 120

UCX = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self"
PEERS = {
    "ob1": "--mca pml ob1 --mca btl self,sm",
    "smcuda": "--mca pml ob1 --mca btl self,sm,smcuda",
    "tcp": "--mca pml ob1 --mca btl self,sm,tcp",
    "ucx": UCX,
    "ucc": f"{UCX} --mca coll_ucc_enable 1 --mca coll_ucc_priority 100",
    "mpich": "-bind-to core",
    "default": "",
    "unbound": "--bind-to none",  # NCCL's threads need cores
    "two-cores": "--mca pml ob1 --mca btl self,sm --map-by slot:PE=2 --bind-to core",
    "crowded": "--mca pml ob1 --mca btl self,sm --bind-to none --mca mpi_yield_when_idle 1",
}
UCX_TLS = "self,sm,cuda_copy,cuda_ipc"


@dataclass
class Build:
    folder: Path

    def configured(self, variable: str) -> str:
        words = shlex.split((self.folder / "tests/config.sh").read_text(), comments=True)
        return dict(word.split("=", 1) for word in words if "=" in word)[variable]

    def program(self, name: str) -> str:
        """Past Libtool's wrapper, which would put its own search path first."""
        path = self.folder / name
        bare = path.parent / ".libs" / path.name
        return str(bare if bare.exists() else path)


@dataclass
class Jobs:
    results: Path
    build: Build
    mpich: Build | None
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    written: set[str] = field(default_factory=set)
    failures: int = 0

    def run(self, name: str, command: list[str], variables: dict[str, str] | None = None,
            folder: Path | None = None) -> None:
        """The first job of a name replaces the file of an earlier measurement."""
        start = time.monotonic()
        mode = "ab" if name in self.written else "wb"
        self.written.add(name)
        with open(self.results / name, mode) as out, open(self.results / "log", "ab") as log:
            log.write(f"{name}: {shlex.join(command)}\n".encode())
            log.flush()
            status = subprocess.call(["timeout", "-k", "5", str(LONGEST_JOB_SECONDS), *command],
                                     stdin=subprocess.DEVNULL, stdout=out, stderr=log, cwd=folder,
                                     env=self.environment | (variables or {}))
        self.failures += status != 0
        print(f"{name}: {time.monotonic() - start:.1f} s"
              f"{f', FAILED with status {status}' if status else ''}", file=sys.stderr)

    def fail(self, why: str) -> None:
        """For a job that has ended well, but with wrong results."""
        self.failures += 1
        with open(self.results / "log", "a", encoding="utf-8") as log:
            for file in (log, sys.stderr):
                print(f"FAILED: {why}", file=file)

    def launcher(self, peer: str, ranks: int | str) -> list[str]:
        """`ranks` is a number, or a list of hosts' ranks such as "8,8"."""
        if isinstance(ranks, str):
            return [str(SOURCE / "tests/nodes/hosts"), "--loopback", ranks, *PEERS[peer].split(),
                    "--"]
        return [self.build_for(peer).configured("MPIEXEC"), "-np", str(ranks), *PEERS[peer].split()]

    def build_for(self, peer: str) -> Build:
        return self.mpich if peer == "mpich" and self.mpich is not None else self.build

    def variables(self, peer: str, ranks: int | str) -> dict[str, str]:
        build = self.build_for(peer)
        mpiexec = build.configured("MPIEXEC")
        path = [str(build.folder / ".libs"), str(Path(mpiexec).parent.parent / "lib"),
                *filter(None, [self.environment.get("LD_LIBRARY_PATH")])]
        variables = {"LD_LIBRARY_PATH": ":".join(path), "MPIEXEC": mpiexec, "OMPI_MCA_osc": "sm"}
        if peer in ("ucx", "ucc"):
            variables["UCX_TLS"] = UCX_TLS + (",tcp" if isinstance(ranks, str) else "")
        return variables

    def bench(self, name: str, peer: str, ranks: int | str, options: str,
              **settings: str) -> None:
        variables = self.variables(peer, ranks) | settings
        if "--memory" not in options:
            # UCX would warn, among the rows, of the transports that then have no GPU.
            variables |= {"CUDA_VISIBLE_DEVICES": "", "UCX_LOG_LEVEL": "error"}
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        self.run(f"{name}.csv",
                 [*self.launcher(peer, ranks), *(["taskset", "-c", cores] * (peer == "crowded")),
                  self.build_for(peer).program("tools/allfold-bench"), "--csv", "--min-calls", "2",
                  *options.split()], variables)

    @contextmanager
    def under_mps(self) -> Iterator[None]:
        """With a private daemon, which changes no setting of the card."""
        plain = self.environment
        with tempfile.TemporaryDirectory() as folder:
            self.environment = plain | {"CUDA_MPS_PIPE_DIRECTORY": folder,
                                        "CUDA_MPS_LOG_DIRECTORY": folder}
            subprocess.run(["nvidia-cuda-mps-control", "-d"], env=self.environment, check=True)
            try:
                yield
            finally:
                subprocess.run(["nvidia-cuda-mps-control"], input=b"quit\n", env=self.environment,
                               timeout=60, check=False)
                self.environment = plain
