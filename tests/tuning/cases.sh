# shellcheck shell=bash
# Thresholds as settings, allfold_set, and allfold-bench --tune.

for module in plans verdict search; do
    cmocka_case "tuning/$module" "$BUILD/tests/tuning/test_$module"
done
test_case tuning/page "$BUILD/tests/tuning/check_page" "$SOURCE/docs/settings.md"
test_case tuning/fuzz "$SOURCE/tests/tuning/fuzz.sh"

# tuning_job KIND NAME RANKS ARGUMENT...: KIND is test_case, cuda_case or gpu_case.
tuning_job() {
    "$1" "$2" "$SOURCE/tests/mpi/launch" "$3" --program ../tuning/behaviours "${@:4}"
}

tuning_any=(thresholds_at_their_ends thresholds_at_random)
tuning_checks=(ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn)
tuning_on_gpu=(largest=256 steps=20 memory=device "${tuning_any[@]}" memory=pool "${tuning_any[@]}")

# Only ranks with a core each take the chain by themselves.
tagged mpich tuning_job test_case tuning/two-ranks 2 ALLFOLD_HOST_{,CROWDED_}WHOLE_TOTAL_UP_TO=2K \
    ALLFOLD_HOST_WHOLE_UP_TO=2K \
    --says '^allfold: allfold_set on rank 1: ALLFOLD_HOST_WHOLE_UP_TO takes a size.*not "lots"' \
    --says 'ALLFOLD_GPU_THREADS takes a whole number from 32 to 1024, in steps of 32' \
    --says 'only the environment can turn ALLFOLD_ROUTE=mpi on or off' \
    -- a_threshold_moves_and_returns a_bad_change_fails_on_all_ranks_and_changes_nothing \
    largest=1024 steps=60 "${tuning_any[@]}"
tuning_job test_case tuning/checked 5 "${tuning_checks[@]}" -- largest=1024 steps=30 "${tuning_any[@]}"
tuning_job test_case tuning/exchange 3 ALLFOLD_ROUTE=exchange -- largest=1024 steps=20 \
    "${tuning_any[@]}"
tuning_job test_case tuning/nodes 7 ALLFOLD_SPLIT_NODE=3 ALLFOLD_ROUTE=nodes -- order=any \
    largest=1024 steps=40 "${tuning_any[@]}"
tuning_job cuda_case tuning/stand-in/shape 2 --stand-in ALLFOLD_ROUTE=gpu-direct -- memory=device \
    route=gpu-direct the_launch_shape_reaches_the_driver
tuning_job cuda_case tuning/stand-in/gpus 4 --stand-in FAKE_CUDA_DEVICES=3 "${tuning_checks[@]}" \
    -- devices=3 "${tuning_on_gpu[@]}"
tuning_job cuda_case tuning/stand-in/routes 3 --stand-in FAKE_CUDA_DEVICES=2 -- devices=2 \
    largest=512 steps=20 routes_at_random memory=device routes_at_random
tuning_job cuda_case tuning/stand-in/nodes 4 --stand-in ALLFOLD_SPLIT_NODE=2 ALLFOLD_ROUTE=nodes \
    -- order=any largest=128 steps=30 memory=device "${tuning_any[@]}"
tuning_job gpu_case gpu/tuning 3 ALLFOLD_SPLIT_GPU=2 "${tuning_checks[@]}" -- "${tuning_on_gpu[@]}"

tagged sanitize test_case tuning/tune-on-the-host bash "$SOURCE/tests/tuning/tune.sh" on_the_host
test_case tuning/tune-refuses bash "$SOURCE/tests/tuning/tune.sh" refuses_what_it_cannot_tune
cuda_case tuning/stand-in/tune bash "$SOURCE/tests/tuning/tune.sh" on_the_stand_in
cuda_case tuning/stand-in/engines bash "$SOURCE/tests/tuning/tune.sh" among_engines_on_the_stand_in
gpu_case gpu/tune bash "$SOURCE/tests/tuning/tune.sh" on_a_gpu
