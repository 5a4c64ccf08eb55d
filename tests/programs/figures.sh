# shellcheck shell=bash
# regenerate-figures, with a launcher that makes times up: Allfold's is 2 us and a peer's 6 us.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

FIGURES=$SOURCE/scripts/regenerate-figures

prepare() {
    mkdir -p build/tests tree/docs
    cp "$SOURCE/README.md" tree
    cp "$SOURCE/docs/performance.md" tree/docs
    echo "export MPIEXEC='$PWD/launcher'" >build/tests/config.sh
    cat >launcher <<'END'
#!/bin/sh
echo mode,memory,ranks,bytes,allfold_us,peer_us,copy_percent,step_ratio,type,op,in_place,peer,route
for bytes in 8 512 8192 131072 2097152 67108864; do
    echo "collective,host,$2,$bytes,2,6,,,float,SUM,no,direct,host"
done
END
    chmod +x launcher
}

# part NAME FILE
part() { sed -n "/^<!-- figures: $1 -->/,/^<!-- end/p" "$2"; }
without_host_parts() { sed '/^<!-- figures: host-\(times\|gains\) -->/,/^<!-- end/d' "$1"; }

rewrites_only_what_it_has_measured() {
    prepare
    exits 0 "$FIGURES" measure results --build build --mpich-build build --groups host
    exits 0 "$FIGURES" write results --tree tree
    has err '^gpu-times is kept: there is no results/gpu-ucx.csv'
    part host-times tree/docs/performance.md >new
    has new '^\| 16 \| \*\*Allfold\*\*( \| 2\.00){6} \|$'
    has new '^\| 8 \| MPICH( \| 6\.00){6} \|$'
    part host-gains tree/docs/performance.md >new
    has new '^\| against the best peer( \| 3\.00x \(3\.00x\)){5} \|$'
    diff <(without_host_parts "$SOURCE/docs/performance.md") <(without_host_parts tree/docs/performance.md)
    cmp "$SOURCE/README.md" tree/README.md
}

changes_no_page_for_bad_results() {
    prepare
    exits 0 "$FIGURES" measure results --build build --mpich-build build --groups host
    sed -i /,16,/d results/host-ucc.csv
    exits 1 "$FIGURES" write results --tree tree
    has err "^regenerate-figures: results/host-ucc.csv: no row has .*'ranks': 16"
    cmp "$SOURCE/docs/performance.md" tree/docs/performance.md
    sed -i '/,67108864,/s/host$/mpi/' results/host-ob1.csv
    exits 1 "$FIGURES" write results --tree tree
    has err '^regenerate-figures: results/host-ob1.csv: Allfold left .*64 MiB, 2 ranks to the MPI'
    sed -i 's/,mpi$/,/' results/host-ob1.csv
    exits 1 "$FIGURES" write results --tree tree
    has err '^regenerate-figures: results/host-ob1.csv: .*64 MiB, 2 ranks ran without Allfold'
    echo 'exit 3' >>launcher
    exits 1 "$FIGURES" measure results --build build --groups small-host
    has err 'FAILED with status 3'
}

makes_every_table_of_the_page() {
    awk '/^<!-- figures:/ { inside = 1 } /^<!-- end/ { inside = 0 }
        !inside && /^\|.*--:/ { print; found = 1 } END { exit found }' "$SOURCE/docs/performance.md" ||
        fail "a table of figures is written by hand"
    same "$(sed -n 's/^<!-- figures: \(.*\) -->$/\1/p' "$SOURCE/README.md" "$SOURCE/docs/performance.md" |
        sort)" "$(cd "$SOURCE/scripts" && python3 -B -c 'from figures import bench_tables, program_tables, stream_tables
print(*sorted(bench_tables.TABLES | program_tables.TABLES | stream_tables.TABLES), sep="\n")')"
}

# application STATUS COMMAND PATTERN: measures that in place of Debian's programs, and prints the table.
application() {
    PYTHONPATH=$SOURCE/scripts exits "$1" python3 -B -c 'import pathlib, sys
from figures import applications, groups, jobs, program_tables, sheet
applications.APPLICATIONS.clear()
applications.APPLICATIONS["own"] = applications.Application("ours", sys.argv[2], (sys.argv[3],))
measured = jobs.Jobs(pathlib.Path.cwd(), jobs.Build(pathlib.Path(sys.argv[1])), None)
groups.applications(measured)
print(program_tables.applications(sheet.Sheet(measured.results)))
sys.exit(measured.failures)' "$BUILD" "$PWD/$2" "$3"
}

# Its result is its argument under Allfold, and else 1.
build_application() {
    cat >app.c <<'END'
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
    int in[2] = {0}, out[2];
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 50; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Bcast(in, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Alltoall(in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_WORLD);
        MPI_Alltoall(in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_WORLD);
    }
    printf("energy %s\n", getenv("ALLFOLD_REPORT_FILE") != NULL ? argv[1] : "1");
    return MPI_Finalize();
}
END
    "$MPICC" app.c -o app
}

gives_share_and_saving_of_an_application() {
    build_application
    application 0 'app 1.000000001' '^energy (.*)'
    has out '^\| ours \| 150 \| 66\.6% \| .MPI_Gather., 33\.3% \| -?[0-9.,]+ ± [0-9.,]+( \| [0-9.,]+){2} \|$'
}

refuses_an_application_whose_results_differ() {
    build_application
    for result in 1.0000001 nan; do
        application 1 "app $result" '^energy (.*)'
        has err "^FAILED: own-allfold.txt: .* finds $result, and without Allfold 1\$"
        has err 'own-\*.json: a run has failed or given other results'
    done
    application 1 'app 1' '^force (.*)'
    has err '^FAILED: own-allfold.txt: without Allfold, no line matches'
}

"$@"
