# shellcheck shell=bash
# bench-summary, on made-up times.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

SUMMARY=$SOURCE/scripts/bench-summary

# add FILE ROW...: appends a run. A row is MODE,RANKS,BYTES,ALLFOLD,PEER,COPY_PERCENT,STEP_RATIO.
add() {
    echo mode,memory,ranks,bytes,allfold_us,peer_us,copy_percent,step_ratio,type,op,in_place,peer,route,detail
    printf '%s,float,SUM,no,direct,host,"a, b"\n' "${@:2}" | sed 's/,/,host,/'
} >>"$1"

# under TITLE: leaves that group's figures in the file `group`.
under() { sed -n "/^$1\$/,/^\$/p" out >group; }

names_the_least_and_the_mean() {
    add stock.csv collective,2,8,1,9,1, collective,2,1048576,5,20,80,
    add stock.csv collective,8,8,3,6,1, collective,8,1048576,10,180,50,
    add other.csv collective,2,8,2,4,1, collective,2,1048576,,90,, collective,8,1048576,,10,,
    exits 0 "$SUMMARY" stock.csv other.csv
    has out ' 2 float SUM +8 B +1.00 .* 9.00x +2.00x  other, host$'
    has out ' 2 float SUM +1 MiB +5.00 +5.0 +80% +4.00x +4.00x  stock, host$'
    under 'collective, host, 2 ranks'
    has group 'stock: geometric mean 6.00x of 2; least 4.00x \(float SUM, 1 MiB, 2 ranks\)'
    under 'collective, host, all rank counts'
    has group 'stock: geometric mean 6.00x of 4; least 2.00x \(float SUM, 8 B, 8 ranks\)'
    has group 'best peer: geometric mean 2.00x of 4; least 1.00x \(float SUM, 1 MiB, 8 ranks\)'
    has group 'up to 64 KiB: at most 3.00 us \(float SUM, 8 B, 8 ranks\)'
    has group "copy's speed: least 50.0%, or 2.00x its time \(float SUM, 1 MiB, 8 ranks\)"
}

takes_the_median_of_repeats() {
    add stock.csv short-run,2,8,1,9,, short-run,2,8,4,12,, short-run,2,8,10,10,,
    echo "a warning of the MPI" >>stock.csv
    add stock.csv short-run,2,8,1,4,,
    exits 0 "$SUMMARY" --brief stock.csv
    has out 'geometric mean 3.00x of 1;'
    has err 'stock.csv:5: not a row'
}

gives_each_mode_its_figure() {
    add stock.csv step,2,4096,9,20,,1.05 step,4,4096,9,20,,1.2 communicator,2,8,5,4,, \
        pass-through,2,8,0.54,0.5,,
    exits 0 "$SUMMARY" stock.csv
    under 'step, host, all rank counts'
    has group 'without the call: at most 1.20x \(float SUM, 4 KiB, 4 ranks\)'
    has out "of stock's time: at most 1.25x"
    has out 'added: at most 40 ns'
}

keeps_collectives_apart() {
    add old.csv collective,2,8,1,2,,
    add reduce.csv collective,2,8,1,3,, step,2,8,1,4,,
    sed '1s/$/,collective/; 2,$s/$/,reduce/' reduce.csv | cat old.csv - >stock.csv
    exits 0 "$SUMMARY" --brief stock.csv
    same "$(grep -Eo '^[a-z].*|mean [0-9.]+' out | xargs)" "collective, host, 2 ranks mean 2.00 \
reduce, host, 2 ranks mean 3.00 reduce step, host, 2 ranks mean 4.00"
}

reads_a_header_after_stray_bytes() {
    printf '\0\377"' >stock.csv
    add stock.csv collective,2,8,1,2,,
    exits 0 "$SUMMARY" stock.csv
    has out 'geometric mean 2.00x of 1;'
    same "$(cat err)" ""
}

compares_two_runs() {
    add before.csv collective,2,8,2,,, collective,2,64,2,,,
    add after.csv collective,2,8,2.5,,,
    exits 0 "$SUMMARY" --compare before.csv after.csv
    same "$(tail -n +2 out | xargs)" "collective host 2 float SUM 8 B 2.000 2.500 0.500 25.0%"
}

explains_bad_input() {
    exits 1 "$SUMMARY" missing.csv
    has err '^bench-summary: missing.csv: No such file'
    exits 1 "$SUMMARY" /dev/null
    has err 'no rows'
    add bad.csv collective,2,8,fast,1,,
    exits 1 "$SUMMARY" bad.csv
    has err '^bench-summary: bad.csv:2: .*fast'
    add peer.csv collective,2,8,,1,,
    exits 1 "$SUMMARY" peer.csv
    has err "no row has Allfold's time"
    exits 2 "$SUMMARY" --compare peer.csv
}

"$@"
