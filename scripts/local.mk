# They make figures of allfold-bench's output, and are not installed.
EXTRA_DIST += scripts/bench-python scripts/bench-summary scripts/regenerate-figures \
    scripts/figures/__init__.py scripts/figures/bench_tables.py scripts/figures/groups.py \
    scripts/figures/jobs.py scripts/figures/plot.py scripts/figures/program_tables.py \
    scripts/figures/results.py scripts/figures/sheet.py scripts/figures/stream_tables.py \
    scripts/figures/applications.py scripts/figures/inputs docs/performance.svg
