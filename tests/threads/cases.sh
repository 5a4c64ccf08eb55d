# shellcheck shell=bash
# The library under ThreadSanitizer. Whichever case comes first builds it.

threads_case() {
    test_case "threads/$1" "$SOURCE/tests/threads/run" "${@:2}"
}

threads_chunks=(ALLFOLD_HOST_CHUNK=1K ALLFOLD_HOST_STREAM_FROM=8K)

threads_case by-default 60 768 board whole sliced
for algorithm in whole sliced chain; do
    threads_case "$algorithm" "ALLFOLD_HOST_ALGORITHM=$algorithm" "${threads_chunks[@]}" \
        600 24 board "$algorithm"
done
threads_case exchange ALLFOLD_ROUTE=exchange 150 64 'ALLFOLD_ROUTE asks'
threads_case checked-and-reported ALLFOLD_CHECK=nan ALLFOLD_REPORT=1 \
    ALLFOLD_HOST_ALGORITHM=sliced "${threads_chunks[@]}" 900 16 board sliced

for algorithm in sliced chain; do
    threads_case "requests-$algorithm" TEST_REQUESTS=1 "ALLFOLD_HOST_ALGORITHM=$algorithm" \
        "${threads_chunks[@]}" 400 24 board "$algorithm"
done
threads_case requests-checked-and-reported TEST_REQUESTS=1 ALLFOLD_CHECK=nan ALLFOLD_REPORT=1 \
    300 16 board whole

threads_case ahead 4000 1 board
threads_case broadcasts TEST_BROADCASTS=1 600 1 board
threads_case catches-a-relaxed-run-ahead --weaken shm/run_ahead 4000 1

for file in shm/meeting shm/staging route/host/chain; do
    threads_case "catches-a-relaxed-${file##*/}" --weaken "$file" ALLFOLD_HOST_ALGORITHM=chain \
        "${threads_chunks[@]}" 3000 24
done
