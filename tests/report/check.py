"""The report as a table, as JSON and as NVTX events. Runs the function that its argument names."""
import glob
import json
import os
import re
import subprocess
import sys
import tempfile

SOURCE, BUILD = os.environ["SOURCE"], os.environ["BUILD"]
TABLE, FILE = "ALLFOLD_REPORT=1", "ALLFOLD_REPORT_FILE=report.json"


def skip(reason):
    print("skipped:", reason)
    sys.exit(77)


def launch(ranks, settings, behaviours, program="behaviours"):
    job = subprocess.run([f"{SOURCE}/tests/mpi/launch", str(ranks),
                          "--program", f"../report/{program}", *settings,
                          "--", *behaviours.split()], stdout=subprocess.PIPE, check=False)
    output = job.stdout.decode(errors="replace")
    if job.returncode == 77:
        skip(output.partition("skipped: ")[2])
    if job.returncode != 0:
        sys.exit(output)
    return output


def load(path="report.json"):
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def same(got, expected):
    assert got == expected, f"got {got}, expected {expected}"


def has(output, pattern):
    assert re.search(f"^allfold: {pattern}$", output, re.M), f"no {pattern} in\n{output}"


def row(report, collective, route, detail=""):
    [found] = [r for r in report["rows"]
               if (r["collective"], r["route"]) == (collective, route) and detail in r["detail"]]
    return found


def shape(figures):
    return tuple(figures[name] for name in ("calls", "bytes", "smallest_bytes", "largest_bytes"))


def seconds(nanoseconds):
    return f"{nanoseconds // 10**9}.{nanoseconds // 1000 % 10**6:06}"


def check_table_against(report, output):
    """Every row of the JSON is one of the table, in order, and they add up."""
    expected = []
    for path in report["rows"]:
        parts = path["sizes"] if len(path["sizes"]) > 1 else []
        for name, figures in [(path["route"], path)] + [("of which", part) for part in parts]:
            waiting = figures["waiting_nanoseconds"]
            assert waiting <= figures["nanoseconds"]
            expected.append((name, str(figures["calls"]), str(figures["bytes"]),
                             seconds(figures["nanoseconds"]), seconds(waiting) if waiting else "-"))
    same(re.findall(r"^allfold: +([a-z-]+|of which) +(\d+) +(\d+) +(\S+) +(\S+) ", output, re.M),
         expected)
    for name in "calls", "nanoseconds", "waiting_nanoseconds":
        same(sum(part[name] for path in report["rows"] for part in path["sizes"]),
             report["totals"][name])


def counts_by_collective_route_and_size():
    output = launch(3, [TABLE, FILE],
                    "sizes nested_in_an_operator local_operator nonblocking mismatch")
    report = load()
    same((report["format"], report["size"], report["program"]), (1, 3, "behaviours"))
    board = row(report, "MPI_Allreduce", "host", "board")
    same(shape(board), (33, 3 * (4 + 5 * 8 + 3 * 64 + 2 * 68), 4, 68))
    same([shape(part) for part in board["sizes"]], [(27, 708, 4, 64), (6, 408, 68, 68)])
    same(shape(row(report, "MPI_Allreduce", "host", "sliced")), (3, 900 << 10, 307200, 307200))
    same(shape(row(report, "MPI_Reduce_local", "mpi", "user-defined")), (3, 12, 4, 4))
    same(row(report, "MPI_Allreduce", "failed")["calls"], 3)
    same(shape(row(report, "MPI_Reduce", "host")), (12, 192, 16, 16))
    same(shape(row(report, "MPI_Reduce_scatter_block", "host")), (3, 144, 48, 48))
    same(shape(row(report, "MPI_Iallreduce", "host")), (3, 12, 4, 4))
    assert row(report, "MPI_Reduce_local", "host")["calls"] >= 2
    same(board["advice"], None)
    for name, total in report["totals"].items():
        same(sum(rank[name] for rank in report["ranks"]), total)

    check_table_against(report, output)
    same(output.count("how or why"), 1)
    has(output, r"host .* 4 B - 68 B +board")
    has(output, r"host .* 300 KiB +sliced")
    has(output, r"slower: 3 calls took mpi: the operator is user-defined.*\n"
                r"allfold:   cure: use a predefined operator.*")
    has(output, f"held: {report['totals']['shared_bytes']} bytes shared, .*")

    with open(f"{SOURCE}/docs/report.md", encoding="utf-8") as page:
        manual = page.read()
    for name in {*report, *board, *report["ranks"][0]}:
        assert f"`{name}`" in manual, f"docs/report.md lacks the field {name}"


def names_the_late_rank():
    output = launch(3, [TABLE, FILE], "one_rank_is_late")
    report = load()
    ranks = report["ranks"]
    same([rank["meetings"] for rank in ranks], [10] * 3)
    same([rank["came_last"] for rank in ranks], [0, 10, 0])
    same(report["latest_rank"], 1)
    same(ranks[1]["waiting_nanoseconds"], 0)
    # It sleeps 10 times for 20 ms while they are in the call.
    assert min(ranks[0]["waiting_nanoseconds"], ranks[2]["waiting_nanoseconds"]) > 10**8
    host = re.escape(os.uname().nodename)
    has(output, f"late: rank 1 on {host} came last most often, in 10 of 10 calls")


def spans_nodes():
    output = launch(4, [TABLE, FILE, "ALLFOLD_SPLIT_NODE=2"], "one_rank_is_late")
    report = load()
    same(shape(row(report, "MPI_Allreduce", "nodes")), (40, 160, 4, 4))
    same([rank["came_last"] for rank in report["ranks"][:2]], [0, 10])
    same([rank["shared_bytes"] > 0 for rank in report["ranks"]], [True, False, True, False])
    check_table_against(report, output)


def writes_only_the_file():
    """Rank 0 alone names it, it holds an older report, and the program leaves the folder."""
    name = "a \"report\" %s.json"
    with open(name, "w", encoding="utf-8") as file:
        file.write("old " * 10000)
    output = launch(2, [f"0:ALLFOLD_REPORT_FILE={name}"], "changes_folder nonblocking")
    assert "allfold:" not in output, output
    same([rank["calls"] for rank in load(name)["ranks"]], [1, 1])

    output = launch(1, [TABLE, FILE, "ALLFOLD_DISABLE=1"], "changes_folder")
    has(output, "the program made no reduction.*")
    same((load()["rows"], load()["latest_rank"]), ([], None))


def keeps_the_figures_without_a_file():
    os.mkfifo("pipe")
    for path, cause, early in (("none/report.json", "No such file", True),
                               ("pipe", "No such device", True), ("/dev/full", "No space", False)):
        output = launch(2, [f"ALLFOLD_REPORT_FILE={path}"], "mismatch")
        complaint = f'cannot write ALLFOLD_REPORT_FILE "{path}": {cause}'
        same(output.count(complaint), 1)
        same(output.index(complaint) < output.index("MPI_Allreduce call 1"), early)
        has(output, "failed +2 .*")


def survives_output_that_fails():
    output = launch(2, [FILE], "nonblocking limits_the_size_of_files")
    has(output, 'cannot write ALLFOLD_REPORT_FILE "report.json": File too large; .*')
    has(output, "host +2 .*")

    output = launch(2, [TABLE], "nonblocking loses_its_stderr")
    assert "allfold:" not in output, output

    # The rank is the pipe's only reader, from before MPI_Init until its last behaviour.
    os.mkfifo("pipe")
    output = subprocess.run([*os.environ["MPIEXEC"].split(), "-n", "1", "sh", "-c",
                             'exec "$@" <>pipe', "sh", f"{BUILD}/tools/allfold-run",
                             "--report-file", "pipe", f"{BUILD}/tests/report/behaviours",
                             "nonblocking", "closes_its_stdin"],
                            stderr=subprocess.PIPE, errors="replace", check=True).stderr
    has(output, 'cannot write ALLFOLD_REPORT_FILE "pipe": Broken pipe; .*')


def keeps_the_log_that_it_is_sent_to():
    """As under a launcher that hands the job's log to rank 0 itself."""
    with open("log", "w", encoding="utf-8") as log:
        print("earlier", file=log, flush=True)
        subprocess.run([f"{BUILD}/tools/allfold-run", "--report-file", "/dev/stdout",
                        f"{BUILD}/tests/report/behaviours", "nonblocking"], stdout=log, check=True)
    with open("log", encoding="utf-8", errors="replace") as log:
        output = log.read()
    assert output.startswith("earlier\n") and '"format": 1' in output, output


def spares_the_file_of_a_parent_job():
    # Unlike launch's settings, the launcher's environment reaches a spawned job.
    os.environ["ALLFOLD_REPORT_FILE"] = os.path.abspath("report.json")
    launch(1, ["--two-jobs"], "", program="two_jobs")
    files = glob.glob("report.json*")
    same(sorted(re.sub(r"\d+", "PID", name) for name in files), ["report.json", "report.json.PID"])
    same([load(name)["totals"]["calls"] for name in files], [3, 3])


def shows_any_names_and_a_huge_job():
    names = {b'a"b\\c\t\x1b[0m': 'a"b\\c\t\x1b[0m', "zürich-東-😀".encode(): "zürich-東-😀",
             b"%s%n": "%s%n", b"\xfc\xff.": "\ufffd\ufffd.", b"cut\xe6\x9d": "cut\ufffd\ufffd",
             b"\xc0\xaf": "\ufffd" * 2, b"\xed\xa0\x80": "\ufffd" * 3,
             b"\xf4\x90\x80\x80": "\ufffd" * 4}
    job = subprocess.run([f"{BUILD}/tests/report/made_up", *names], capture_output=True, check=True)
    report, output = json.loads(job.stdout.decode()), job.stderr.decode()
    same([rank["host"] for rank in report["ranks"][:len(names)]], list(names.values()))
    same((report["program"], len(report["ranks"])), ('a "program"\n', 100000))
    same(report["latest_rank"], 99999)
    same([part["largest_bytes"] for part in row(report, "MPI_Allreduce", "host")["sizes"]],
         [64 * 8**power for power in range(8)] + [2**41])

    check_table_against(report, output)
    assert "\x1b" not in output
    assert all(line.startswith("allfold: ") for line in output.splitlines())
    has(output, r"  of which .* 256 MiB - 2 TiB")
    has(output, r"ranks: from 0.000000 seconds \(rank 0 on a.*\) to 0.000005 \(rank 99999 on \)")
    has(output, r"time: .* 32.8% of the run; 0.0% of that waiting for late ranks")
    same(len({line.index(" 1.5 KiB") for line in output.splitlines() if " 1.5 KiB" in line}), 1)
    for path in report["rows"]:
        slower = path["route"] in ("mpi", "exchange", "gpu-workspace", "gpu-via-host")
        is_best = re.search("only the root|the root need not|a small MPI_Reduce|alone on its node|leaves this collective", path["detail"])
        assert path["advice"] or not slower or is_best, \
            f"src/plan/reasons.h has no cure for: {path['detail']}"


def shows_calls_to_a_profiler():
    profiler = f"{BUILD}/tests/report/.libs/profiler.so"
    with open(f"{BUILD}/config.h", encoding="utf-8") as config:
        if "#define HAVE_NVTX" not in config.read():
            skip("built without NVTX")
    output = launch(2, [f"NVTX_INJECTION64_PATH={profiler}", "TEST_PROFILE=events"],
                    "one_rank_is_late nested_in_an_operator nonblocking mismatch sizes")
    assert "how or why" not in output, output
    waits, nested = [], 0
    for name in glob.glob("events.*"):
        with open(name, encoding="utf-8") as file:
            same(file.readline(), "domain Allfold\n")
            events = file.read()
        events, count = re.subn(r"(?<=\n)push waiting for late ranks\npop\n"
                                r"(?=mark|push wait|push MPI_Reduce_local)", "", events)
        waits.append(count)
        events, count = re.subn(r"(?<=push MPI_Allreduce\n)"
                                r"push MPI_Reduce_local\nmark host: local = 4\npop\n", "", events)
        nested += count
        # A request's route is known only after its start has ended.
        events, count = re.subn(r"(?<=push MPI_Iallreduce\n)pop\n(mark .*\n)", r"\1pop\n", events)
        same(count, 1)
        calls = [("Allreduce", "host: board = 4")] * 10 + [
            ("Allreduce", "host: board = 4"),
            ("Iallreduce", "host: board = 4"), ("Allreduce", "failed = 0"),
            *[("Allreduce", f"host: board = {size}") for size in [8] * 5 + [64] * 3 + [68] * 2],
            ("Allreduce", "host: sliced = 307200"), *[("Reduce", "host: board = 16")] * 4,
            ("Reduce_scatter_block", "host: board = 32")]
        same(events, "".join(f"push MPI_{call}\nmark {path}\npop\n" for call, path in calls))
    assert len(waits) == 2 and max(waits) >= 10 and nested > 0, (waits, nested)

    output = launch(1, ["NVTX_INJECTION64_PATH=missing.so"], "nonblocking")
    assert "allfold:" not in output, output


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    globals()[sys.argv[1]]()
