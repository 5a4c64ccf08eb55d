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
    [found] = [r for r in report["rows"] + report["other_rows"]
               if (r["collective"], r["route"]) == (collective, route) and detail in r["detail"]]
    return found


def shape(figures):
    return tuple(figures[name] for name in ("calls", "bytes", "smallest_bytes", "largest_bytes"))


def seconds(nanoseconds):
    return f"{nanoseconds // 10**9}.{nanoseconds // 1000 % 10**6:06}"


def check_table_against(report, output):
    """Every row of the JSON is one of the table, and they add up."""
    expected = []
    for path in report["rows"] + report["other_rows"]:
        parts = path["sizes"] if len(path["sizes"]) > 1 else []
        for name, figures in [(path["route"], path)] + [("of which", part) for part in parts]:
            waiting = figures["waiting_nanoseconds"]
            assert waiting <= figures["nanoseconds"]
            expected.append((name, str(figures["calls"]), str(figures["bytes"]),
                             seconds(figures["nanoseconds"]), seconds(waiting) if waiting else "-"))
    printed = re.findall(r"^allfold: +([a-z-]+|of which) +(\d+) +(\d+) +(\S+) +(\S+) ", output,
                         re.M)
    same(sorted(printed), sorted(expected))
    for name in "calls", "nanoseconds", "waiting_nanoseconds":
        same(sum(part[name] for path in report["rows"] for part in path["sizes"]),
             report["totals"][name])
        same(sum(path[name] for path in report["other_rows"]), report["totals"][f"other_{name}"])


def check_explained(path, item, separator, names):
    """Each name heads an item of the page, alone or among others."""
    with open(f"{SOURCE}/{path}", encoding="utf-8") as page:
        heads = re.findall(item, page.read(), re.M)
    explained = {name for head in heads for name in head.split(separator)}
    for name in names:
        assert name in explained, f"{path} does not explain {name}"


def check_page_has(names):
    check_explained("tools/man/allfold-report.7", r"^\.It (?:Va|Sy) (.*)", " , ", names)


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

    check_page_has({*report, *board, *report["ranks"][0], *report["share"]})
    same(report["comparison"], None)


def covers_all_collectives():
    output = launch(3, [TABLE, FILE], "unfolded_calls")
    report = load()
    same([(path["collective"], path["calls"]) for path in report["rows"]], [("MPI_Allreduce", 3)])
    same({path["collective"][4:]: shape(path) for path in report["other_rows"]}, {
        "Barrier": (3, 0, 0, 0), "Bcast": (3, 60, 20, 20), "Allgather": (3, 24, 8, 8),
        "Allgatherv": (3, 24, 4, 12), "Gather": (3, 18, 6, 6), "Scatterv": (3, 24, 4, 12),
        "Alltoall": (21, 21 * 48, 48, 48), "Alltoallw": (3, 21, 7, 7),
        "Ineighbor_alltoall": (3, 24, 8, 8)})
    check_table_against(report, output)

    share, rest = report["share"], report["rest"]
    paths = report["rows"] + report["other_rows"]
    for name in "calls", "nanoseconds":
        same(share[name], sum(path[name] for path in paths))
        same(share[f"taken_{name}"], sum(path[name] for path in paths if path["route"] != "mpi"))
        same(sum(line[name] for line in rest), share[name] - share[f"taken_{name}"])
    same((share["calls"], share["all_to_all_calls"]), (48, 27))
    same(rest, sorted(rest, key=lambda line: -line["nanoseconds"]))
    types = {line["collective"]: line["datatype"] for line in rest}
    same((types["MPI_Gather"], types["MPI_Alltoallw"]), ("MPI_SHORT", "several datatypes"))
    check_page_has(rest[0])

    taken = share["taken_calls"]
    has(output, f"taken: Allfold made {int(1000 * taken / 48 + 0.5) / 10}% of 48 calls, with .*% "
                f"of their time; {100 * taken / 21:.1f}% of the calls other than all-to-all")
    has(output, "rest: MPI_Alltoall, MPI_DOUBLE: 43.8% of the calls, .*% of their time; Allfold .*")
    assert re.search("^allfold: rest: ([^,:]*)", output, re.M)[1] == rest[0]["collective"]


def names_the_rest():
    output = launch(2, [TABLE, FILE, "ALLFOLD_DISABLE=1"], "reductions_for_the_mpi")
    same({(line["datatype"], line["operator"]): (line["calls"], line["bytes"])
          for line in load()["rest"]},
         {("MPI_FLOAT", "MPI_MAX"): (1, 4), ("MPI_INT", "MPI_MAX"): (2, 8),
          ("MPI_INT", "MPI_SUM"): (2, 8), ("a derived datatype", "user-defined"): (2, 32)})
    has(output, "taken: Allfold made 0.0% of 7 calls, with 0.0% of their time")
    has(output, "rest: MPI_Allreduce, MPI_INT, MPI_(MAX|SUM): 28.6% .*; ALLFOLD_DISABLE is set")
    # No wait inside the MPI was measured.
    has(output, "time: .* seconds in collectives, [0-9.]*% of the run")


def counts_the_same_bytes_when_disabled():
    for settings in [], ["ALLFOLD_DISABLE=1"]:
        launch(3, [FILE, *settings], "sums_in_parts")
        same({path["collective"]: path["bytes"] for path in load()["rows"]},
             {"MPI_Reduce_scatter_block": 3 * 24, "MPI_Reduce_scatter": 3 * 28})


def explains_its_words():
    names = set()
    for header, lists in (("config/settings.h", "ROUTES|HOST_ALGORITHMS|ENGINES"),
                          ("plan/decision.h", "ALGORITHMS|STREAM_ROUTES")):
        with open(f"{SOURCE}/src/{header}", encoding="utf-8") as file:
            for table in re.findall(rf"#define (?:{lists})\(X\)(?:.*\\\n)*.*", file.read()):
                names.update(re.findall(r'"([^"]*)"', table))
    assert {"gpu-direct", "board", "waiting"} <= names
    check_explained("docs/tools.md", r"^\| `([^|]*)` \|", "`, `", names)
    check_page_has({"a derived datatype", "several datatypes", "other datatypes"})


def compare(ranks, settings, behaviours):
    """The comparison's rows, by collective and size; the report; and the output."""
    output = launch(ranks, ["ALLFOLD_COMPARE=1", TABLE, FILE, *settings], behaviours)
    report = load()
    return ({(line["collective"][4:], line["up_to_bytes"]): line
             for line in report["comparison"]["rows"]}, report, output)


def turns(rows):
    return {key: (line["allfold_calls"], line["mpi_calls"]) for key, line in rows.items()}


def compares_by_turns():
    rows, report, output = compare(2, [], "sums_of_two_sizes moves_in_unlike_terms")
    same(sum(turns(rows).pop(("Scan", 64))), 2)
    same(rows.pop(("Scan", 64))["saved_nanoseconds"], None)
    same(turns(rows), {("Allreduce", 64): (40, 40), ("Allreduce", 4096): (40, 40),
                       ("Barrier", 64): (12, 12), ("Bcast", 64): (12, 12),
                       ("Allgather", 512): (12, 12)})
    for name, calls in ("Allreduce", 80), ("Barrier", 12), ("Bcast", 12), ("Allgather", 12):
        same(row(report, f"MPI_{name}", "mpi", "turn")["calls"], calls)
    same(row(report, "MPI_Iallreduce", "host")["calls"], 24)
    assert not any("turn" in line["detail"] for line in report["rest"])
    total = report["comparison"]
    same(total["calls"], 232)
    same(total["saved_nanoseconds"], sum(line["saved_nanoseconds"] for line in rows.values()))
    check_page_has({*total, *total["rows"][0]})
    has(output, r"compare: MPI_Allreduce up to 4 KiB, 80 calls: [0-9.]+ us/call, and [0-9.]+ by "
                r"the MPI; (saves|loses) [0-9.]+ \+- [0-9.]+ seconds")
    has(output, "compare: MPI_Scan up to 64 B, 2 calls: too few to tell")
    has(output, f"verdict: Allfold (saves|loses) {seconds(abs(total['saved_nanoseconds']))} "
                r"\+- [0-9.]+ seconds for each rank, in 232 of 258 calls: .*")

    rows, _, _ = compare(2, [], "one_sum_for_each_communicator")
    assert min(turns(rows)["Allreduce", 64]) >= 16, rows


def finds_a_slower_mpi():
    tool = f"LD_PRELOAD={BUILD}/.libs/liballfold.so:{BUILD}/tests/report/.libs/slow_mpi.so"
    for nodes in 1, 2:
        rows, _, _ = compare(4, [tool, f"ALLFOLD_SPLIT_NODE={nodes}"], "sums_of_two_sizes")
        line = rows["Allreduce", 64]
        assert line["mpi_nanoseconds"] >= 80 * 2 * 10**6, line
        # All 40 calls, where 20 were timed on each side, and for one of 4 ranks.
        saved = 2 * (line["mpi_nanoseconds"] - line["allfold_nanoseconds"]) / 4
        assert abs(line["saved_nanoseconds"] - saved) <= 1, line


def finds_no_gain_in_the_same_calls():
    """Twice the uncertainty, since one job in a hundred would miss that itself."""
    _, report, _ = compare(3, ["ALLFOLD_ROUTE=mpi"], "sums_of_two_sizes " * 10 + "one_rank_dawdles")
    total = report["comparison"]
    assert abs(total["saved_nanoseconds"]) <= 2 * total["uncertainty_nanoseconds"], total


def counts_no_wait_as_a_gain():
    """The times that are compared and rank 1's 24 sleeps of 20 ms do not overlap."""
    for nodes in 1, 2:
        rows, report, _ = compare(2, [f"ALLFOLD_SPLIT_NODE={nodes}"], "one_rank_dawdles")
        # Across nodes every broadcast is the MPI's.
        names = ("Allreduce", "Reduce", "Bcast") if nodes == 1 else ("Allreduce", "Reduce")
        same(turns(rows), {(name, 64): (8, 8) for name in names})
        timed = sum(line["allfold_nanoseconds"] + line["mpi_nanoseconds"] for line in rows.values())
        assert timed / 2 <= report["ranks"][1]["run_nanoseconds"] - 24 * 20 * 10**6, report


def says_why_nothing_was_compared():
    for setting, why in (("DISABLE=1", "ALLFOLD_DISABLE is set"),
                         ("CHECK=nan", "ALLFOLD_CHECK is set"),
                         ("REPRODUCIBLE=1", "too few calls could be compared")):
        output = launch(2, ["ALLFOLD_COMPARE=1", f"ALLFOLD_{setting}"], "sums_of_two_sizes")
        has(output, f"verdict: none: {why}")
        assert "turn" not in output, output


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
    has(output, "the program made no collective call.*")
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
    has(output, r"time: .* 32.8% of the run; at least 0.0% of that waiting for late ranks")
    same(len({line.index(" 1.5 KiB") for line in output.splitlines() if " 1.5 KiB" in line}), 1)
    for path in report["rows"]:
        slower = path["route"] in ("mpi", "exchange", "gpu-workspace", "gpu-via-host")
        is_best = re.search("only the root|a small MPI_Reduce|alone on its node|root need not"
                            "|leaves this collective|the MPI's turn|copies only once",
                            path["detail"])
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
