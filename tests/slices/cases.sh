# shellcheck shell=bash
# Several GPUs on one node: the plan, the stand-in's cards, and the parts of a real card.

tagged sanitize cmocka_case slices/plan "$BUILD/tests/slices/test_plan"
if [[ $HAVE_CMOCKA == yes ]]; then
    cuda_case slices/launches "$BUILD/tests/slices/test_launches"
else
    tagged cuda skip_case slices/launches "built without cmocka"
fi
dgx2_case slices/plan-dgx2 "$BUILD/tests/slices/test_plan"

slices_job=(--program ../slices/behaviours ALLFOLD_ROUTE=gpu-direct)
slices_direct=(memory=device route=gpu-direct)
slices_values=(small_messages_have_one_executor largest=1024 steps=8 large_messages_are_sliced)
slices_spreading=(--program ../slices/spread "LD_PRELOAD=$BUILD/tests/slices/.libs/liballfold.so")
slices_spread=(largest=512 steps=16 pieces_reach_every_rank)

# slices_on MACHINE NAME RANKS CARDS ARGUMENT...: warnings=N before it expects so many of hwloc.
slices_on() {
    cuda_case "slices/$2" "$SOURCE/tests/slices/on_machine" "$1" "${warnings:-0}" "$3" \
        "FAKE_CUDA_DEVICES=$4" "${slices_job[@]}" "${@:5}"
}

# slices_fall_back MACHINE NAME REASON SETTING...: 4 ranks, each with its own card.
slices_fall_back() {
    slices_on "$1" "$2" 4 4 "${@:4}" -- "devices=${visible:-4}" memory=device route=gpu-via-host \
        "reason=$3" all_sizes_take_the_route neighbours_still_work_directly
}

# slices_too_far MACHINE NAME RANKS SETTING...: each rank has its own card, and PCI joins them.
slices_too_far() {
    slices_on "$1" "$2" "$3" "$3" 'FAKE_CUDA_LINKS=*-*:pci' "${@:4}" -- "devices=${visible:-$3}" \
        memory=device route=gpu-via-host 'reason=no known NVLink or PCI switch' no_link_is_touched
}

tagged sanitize slices_on nvswitch 8-gpus 8 8 -- devices=8 "${slices_direct[@]}" \
    links_are_proven_once_and_leave_nothing each_gpu_launches_once "${slices_values[@]}"
slices_on pci-only shared-gpus 4 2 'FAKE_CUDA_LINKS=*-*:pci' -- devices=2 "${slices_direct[@]}" \
    links_are_proven_once_and_leave_nothing each_gpu_launches_once \
    the_last_rank_on_each_gpu_takes_its_slice_over a_failed_slice_is_an_error_on_all_ranks \
    finalize_leaves_nothing_in_the_driver
slices_on no-gpu one-gpu 2 2 -- "${slices_direct[@]}" links_are_proven_once_and_leave_nothing \
    each_gpu_launches_once
slices_on nvswitch checked 5 3 ALLFOLD_CHECK=nan -- devices=3 "${slices_direct[@]}" \
    a_nan_in_one_slice_leaves_all_inputs
slices_on nvswitch 34-ranks 34 3 -- devices=3 "${slices_direct[@]}" many_ranks_fold_slices_in_passes
slices_on nvswitch moving 3 3 FAKE_CUDA_LINKS=0-2:bad-reads -- memory=device a_rank_moves_between_gpus
warnings=1 slices_on no-gpu unknown-gpus 3 3 'FAKE_CUDA_LINKS=*-*:pci' ALLFOLD_GPU_PEER_LEVEL=any \
    -- devices=3 "${slices_direct[@]}" small_messages_have_one_executor

# The map shows PCI across packages; the driver, or else NVML, knows better.
slices_on two-packages unseen-nvlink 4 4 -- devices=4 "${slices_direct[@]}" \
    pinned_memory_is_on_the_gpus_numa_node small_messages_have_one_executor \
    nvml_is_asked_once_and_only_about_hidden_gpus
slices_hidden=() # every rank's GPU has ordinal 0
for card in {0..3}; do slices_hidden+=("$card:CUDA_VISIBLE_DEVICES=$card"); done
slices_on two-packages hidden-peers 4 4 "${slices_hidden[@]}" -- "${slices_direct[@]}" \
    small_messages_have_one_executor nvml_is_asked_once_and_only_about_hidden_gpus

slices_too_far pci-only host-bridge 3
warnings=1 slices_too_far no-gpu unknown-links 2
visible=1 slices_too_far two-packages hidden-pci 2 "${slices_hidden[@]}"
visible=1 slices_too_far two-packages hidden-without-nvml 2 "${slices_hidden[@]}" \
    'FAKE_CUDA_LINKS=*-*:nvlink' 1:FAKE_NVML_FAIL=1
slices_fall_back nvswitch no-access 'no peer access' FAKE_CUDA_LINKS=1-3:none
tagged sanitize slices_fall_back nvswitch bad-reads 'test pattern' FAKE_CUDA_LINKS=1-2:bad-reads
slices_fall_back nvswitch lost-writes 'test pattern' FAKE_CUDA_LINKS=0-3:lost-writes
visible=1 slices_fall_back two-packages hidden-slow 'slower than the host' \
    FAKE_CUDA_LINKS=1-2:slow ALLFOLD_GPU_PEER_LEVEL=any "${slices_hidden[@]}"
visible=1 slices_fall_back nvswitch hidden-no-access 'no peer access' FAKE_CUDA_LINKS=0-2:none \
    "${slices_hidden[@]}"

tagged sanitize \
    slices_on nvswitch spread 5 3 "${slices_spreading[@]}" -- devices=3 "${slices_direct[@]}" \
    "${slices_spread[@]}" memory=managed route=gpu-via-host steps=3 pieces_reach_every_rank
slices_on no-gpu spread-without-cache 3 1 "${slices_spreading[@]}" ALLFOLD_GPU_CACHE=0 \
    -- "${slices_direct[@]}" "${slices_spread[@]}"
slices_on nvswitch spread-without-access 2 2 "${slices_spreading[@]}" FAKE_CUDA_LINKS=0-1:none \
    -- devices=2 memory=device route=gpu-via-host largest=512 steps=3 pieces_reach_every_rank

# slices_of_a_card NAME RANKS ARGUMENT...: on the stand-in, and on a real GPU.
slices_of_a_card() {
    cuda_case "slices/split-$1" "$SOURCE/tests/mpi/launch" "$2" --stand-in "${slices_job[@]}" "${@:3}"
    gpu_case "gpu/sliced-$1" "$SOURCE/tests/mpi/launch" "$2" "${slices_job[@]}" "${@:3}"
}

slices_of_a_card values 4 ALLFOLD_SPLIT_GPU=3 -- "${slices_direct[@]}" "${slices_values[@]}"
slices_of_a_card checked 3 ALLFOLD_SPLIT_GPU=3 ALLFOLD_CHECK=nan -- "${slices_direct[@]}" \
    a_nan_in_one_slice_leaves_all_inputs
slices_of_a_card busy 3 ALLFOLD_SPLIT_GPU=3 --program behaviours -- "${slices_direct[@]}" \
    set_up_waits_for_no_kernel largest=4096 a_full_gpu_is_passed_by
slices_of_a_card busy-checked 2 ALLFOLD_SPLIT_GPU=2 ALLFOLD_CHECK=nan --program behaviours \
    -- "${slices_direct[@]}" largest=1024 a_full_gpu_is_passed_by
slices_of_a_card spread 3 ALLFOLD_SPLIT_GPU=2 "${slices_spreading[@]}" \
    -- "${slices_direct[@]}" "${slices_spread[@]}"
