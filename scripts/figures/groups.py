"""What is measured, in groups that can run apart, and on different machines."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from figures.applications import APPLICATIONS, run_application
from figures.jobs import SOURCE, Jobs

GPU_RANKS = (2, 4, 8)
HOST_RANKS = (2, 3, 7, 8, 16)
HOSTS = ("1,1", "8,8", "4,4,4,4")
FAMILY = ("reduce", "reduce-scatter", "reduce-scatter-block", "reduce-local")
MOVES = ("barrier", "bcast", "allgather", "allgatherv")
MOVE_RANKS = (8, 16)
MOVE_GPU_RANKS = (2, 8)
REQUEST_MODES = ("nonblocking", "persistent")
API = ("api", "api-weighted", "api-average")
API_TYPES = ("float", "half", "bfloat16", "fp8-e4m3", "fp8-e5m2")

ON_GPU = "--memory gpu --peer direct --time 0.03"
ON_HOST = "--time 0.012"
BOTH = "--in-place=all"
ALONE = "--contestants allfold,baseline"
REPEATS = 3
# Lets NCCL's ranks share the card, with few enough blocks to be resident together.
SHARED_NCCL = {"NCCL_MULTI_RANK_GPU_ENABLE": "1", "NCCL_MAX_CTAS": "16"}


def beside_gpu_peers(jobs: Jobs, name: str) -> None:
    # ob1 stops at 4 MiB: above, its calls take up to a second, and UCC is far ahead.
    for ranks in GPU_RANKS:
        jobs.bench(f"{name}-ucx", "ucx", ranks, ON_GPU)
        jobs.bench(f"{name}-ucc", "ucc", ranks, ON_GPU)
        jobs.bench(f"{name}-ob1", "smcuda", ranks, f"{ON_GPU} --sizes 16:4M")


def gpu(jobs: Jobs) -> None:
    beside_gpu_peers(jobs, "gpu")
    for ranks in GPU_RANKS:
        jobs.bench("step", "ucx", ranks, f"{ON_GPU} --mode step --time 0.3")
        jobs.bench("fresh", "ucx", ranks, f"{ON_GPU} --mode fresh --sizes 4K,1M")
    jobs.bench("types", "ob1", 2, f"{ON_GPU} {ALONE} --type all --op all --sizes 256M --time 0.02")


def mps(jobs: Jobs) -> None:
    with jobs.under_mps():
        beside_gpu_peers(jobs, "mps")
        jobs.bench("slices", "ob1", 8, f"{ON_GPU} {ALONE} --sizes 256M", ALLFOLD_SPLIT_GPU="8")
        for peer in ("ucx", "ucc"):
            jobs.bench(f"pool-mps-{peer}", peer, 2, f"{ON_GPU} --memory pool --sizes 16:16M:16")


def streams(jobs: Jobs) -> None:
    with jobs.under_mps():
        for ranks in GPU_RANKS:
            jobs.bench("loops", "unbound", ranks,
                       f"{ON_GPU} --mode blocking,stream,graph,kernel", **SHARED_NCCL)
            for memory in ("gpu", "vmm"):
                jobs.bench(f"alone-{memory}", "default", ranks,
                           f"{ON_GPU} --contestants allfold --memory {memory}")
        for program, *options in (["cg-cuda", "--gpu-buffers"], ["cg-graph"]) * REPEATS:
            jobs.run(f"{program}-mps.txt",
                     [*jobs.launcher("default", 4), jobs.build.program("tools/allfold-run"),
                      jobs.build.program(f"examples/cg/{program}"), "256", *options],
                     jobs.variables("default", 4))


def streams_in_turns(jobs: Jobs) -> None:
    for ranks in GPU_RANKS:
        jobs.bench("loops-in-turns", "unbound", ranks,
                   f"{ON_GPU} --mode stream,graph --sizes 16,4K,64K", **SHARED_NCCL)


def pools(jobs: Jobs) -> None:
    for memory, ranks in (("pool", 2), ("pool", 8), ("managed", 2)):
        for peer in ("ucx", "ucc"):
            jobs.bench(f"{memory}-{peer}", peer, ranks,
                       f"{ON_GPU} --memory {memory} --sizes 16:16M:16,64M")


def host(jobs: Jobs) -> None:
    for ranks in HOST_RANKS:
        jobs.bench("host-ob1", "ob1", ranks, f"{ON_HOST} {BOTH} --type float,double")
        for peer in ("ucx", "ucc", "mpich") if jobs.mpich else ("ucx", "ucc"):
            jobs.bench(f"host-{peer}", peer, ranks, f"{ON_HOST} {BOTH}")


def host_modes(jobs: Jobs) -> None:
    for ranks in (2, 8):
        jobs.bench("one", "ob1", ranks, "--time 0.05 --sizes 1 --type int,double --op MAX,SUM")
        for _ in range(REPEATS):
            jobs.bench("modes", "ob1", ranks,
                       "--time 0.05 --mode short-run,communicator,pass-through")
    jobs.bench("large", "ob1", 8, f"{ALONE} --time 0.2 --sizes 64M,640M")
    jobs.bench("crowded", "crowded", 8, f"{ON_HOST} --sizes 8:2M:16")


def nodes(jobs: Jobs) -> None:
    for hosts in HOSTS:
        jobs.bench(f"nodes-host-{hosts}", "tcp", hosts, "--time 0.03")
        jobs.bench(f"nodes-gpu-{hosts}", "ucx", hosts, f"{ON_GPU} --sizes 16:64M")
    jobs.bench("nodes-reproducible", "tcp", "8,8", "--time 0.03", ALLFOLD_REPRODUCIBLE="1")


def family(jobs: Jobs) -> None:
    calls = f"--collective {','.join(FAMILY)}"
    for ranks in (2, 8):
        jobs.bench("family-host", "ob1", ranks, f"{ON_HOST} {calls} --sizes 8:16M:8")
        jobs.bench("family-gpu", "ucx", ranks,
                   f"--memory gpu --time 0.03 {calls} --sizes 16:16M:16")
    jobs.bench("api-host", "ob1", 2, "--time 0.05 --collective api --sizes 8:16M:8")
    jobs.bench("api-gpu", "ob1", 2, f"{ON_GPU} --collective api --sizes 16:16M:16")
    for ranks in (2, 3):
        jobs.bench("api-types", "ob1", ranks, f"{ON_GPU} {ALONE} --collective {','.join(API)} "
                   f"--type {','.join(API_TYPES)} --sizes 256M")


def scans_and_users(jobs: Jobs) -> None:
    for ranks in (2, 8):
        for name, options in (("scans", "--collective scan,exscan"), ("users", "--mode user-op")):
            jobs.bench(f"{name}-host", "ob1", ranks, f"{ON_HOST} {options} --sizes 8:8M:4")
            jobs.bench(f"{name}-gpu", "ucx", ranks,
                       f"--memory gpu --time 0.02 {options} --sizes 16:1M:16")


def gpu_moves(jobs: Jobs, name: str) -> None:
    for ranks in MOVE_GPU_RANKS:
        for file, peer in (("ucx", "ucx"), ("ucc", "ucc"), ("ob1", "smcuda")):
            jobs.bench(f"{name}-{file}", peer, ranks,
                       f"{ON_GPU} --time 0.02 --collective {','.join(MOVES[1:])} "
                       "--contestants allfold,peer --sizes 16:4M:64")


def moves(jobs: Jobs) -> None:
    calls = f"--collective {','.join(MOVES)} --contestants allfold,peer"
    for ranks in MOVE_RANKS:
        for peer in ("ob1", "ucc", "mpich") if jobs.mpich else ("ob1", "ucc"):
            jobs.bench(f"moves-host-{peer}", peer, ranks, f"--time 0.01 {calls} --sizes 8:8M:4 "
                       "--mode collective,late-root,late-receivers")
    gpu_moves(jobs, "moves-gpu")
    with jobs.under_mps():
        gpu_moves(jobs, "moves-mps")
    for _ in range(REPEATS):
        jobs.bench("watched", "ob1", 1, "--time 0.05 --collective alltoall --mode pass-through")


def requests(jobs: Jobs) -> None:
    modes = f"--mode {','.join(REQUEST_MODES)}"
    for ranks in (2, 8):
        jobs.bench("requests-host", "ob1", ranks, f"--time 0.02 {modes} --sizes 8:8M:4")
        jobs.bench("requests-gpu", "ucx", ranks,
                   f"--memory gpu --time 0.02 {ALONE} {modes} --sizes 16:16M:16")
        overlap = f"--time 0.05 {ALONE} --mode overlap --sizes 1M:64M:4"
        jobs.bench("overlap-host", "two-cores", ranks, overlap)
        jobs.bench("overlap-gpu", "two-cores", ranks, f"--memory gpu {overlap}")


def checks(jobs: Jobs) -> None:
    for check in ("off", "nan"):
        jobs.bench(f"check-gpu-{check}", "ob1", 4,
                   f"{ON_GPU} {ALONE} {BOTH} --sizes 16,4K,64K,16M,256M", ALLFOLD_CHECK=check)
    for check in ("off", "nan") * REPEATS:
        jobs.bench(f"check-host-{check}", "ob1", 8,
                   f"--time 0.05 {ALONE} {BOTH} --sizes 8,512,16M,64M", ALLFOLD_CHECK=check)


def without_and_with(jobs: Jobs, name: str, peer: str, ranks: int, command: list[str],
                     repeats: int = REPEATS) -> None:
    for repeat in range(repeats):
        for side in ("stock", "allfold"):
            variables = jobs.variables(peer, ranks) | {
                "ALLFOLD_DISABLE": str(int(side == "stock")),
                "ALLFOLD_REPORT_FILE": str(jobs.results / f"{name}-{side}-{repeat}.json"),
                "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            jobs.run(f"{name}.txt", [*jobs.launcher(peer, ranks),
                                     jobs.build.program("tools/allfold-run"), *command],
                     variables)


def solver(jobs: Jobs) -> None:
    without_and_with(jobs, "cg-cuda", "ucx", 4,
                     [jobs.build.program("examples/cg/cg-cuda"), "256", "--gpu-buffers"], 1)
    without_and_with(jobs, "cg", "ob1", 8, [jobs.build.program("examples/cg/cg"), "256"])


def device(jobs: Jobs) -> None:
    for table in ("fold", "misaligned", "scan", "sum"):
        jobs.run(f"device-{table}.txt", [jobs.build.program("tests/device/bench"), table])


def totals(jobs: Jobs) -> None:
    ranks = HOST_RANKS[-1]
    jobs.run("totals.txt", [*jobs.launcher("ob1", ranks), "--bind-to", "core",
                            jobs.build.program("tests/totals/bench")], jobs.variables("ob1", ranks))


def python(jobs: Jobs) -> None:
    def run(job: str, **settings: str) -> None:
        variables = jobs.variables("default", 2) | settings
        jobs.run(f"python-{job}.txt",
                 [sys.executable, str(SOURCE / "scripts/bench-python"), job, "--mpiexec",
                  variables["MPIEXEC"], "--run", jobs.build.program("tools/allfold-run")],
                 variables)

    run("host", CUDA_VISIBLE_DEVICES="")
    with jobs.under_mps():
        run("overhead")
        run("training")


def small_host(jobs: Jobs) -> None:
    for _ in range(REPEATS):
        jobs.bench("small-host", "default", 2, f"--time 0.03 {BOTH} --type float,double")


def fortran(jobs: Jobs) -> None:
    tests = SOURCE / "tests/languages"
    mpicc = Path(jobs.build.configured("MPICC"))
    mpifort = mpicc.with_name(mpicc.name.replace("mpicc", "mpifort"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs.run("fortran.txt", [str(mpicc), "-O2", "-c", str(tests / "speed_c.c")], None, folder)
        jobs.run("fortran.txt", [str(mpifort), "-O2", str(tests / "speed.F90"), "speed_c.o"], None,
                 folder)
        for _ in range(REPEATS):
            command = [*jobs.launcher("default", 2), jobs.build.program("tools/allfold-run")]
            jobs.run("fortran.txt", [*command, "./a.out"], None, folder)


def applications(jobs: Jobs) -> None:
    for name in APPLICATIONS:
        run_application(jobs, name)


Group = Callable[[Jobs], None]
OF_GPU_HOST: tuple[Group, ...] = (gpu, mps, streams, streams_in_turns, pools, host, host_modes,
                                  nodes, family, scans_and_users, moves, requests, checks, solver,
                                  device, totals, python)
OF_SMALL_HOST: tuple[Group, ...] = (small_host, fortran, applications)


def name_of(group: Group) -> str:
    return group.__name__.replace("_", "-")
