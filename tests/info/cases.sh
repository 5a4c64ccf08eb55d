# shellcheck shell=bash
# allfold-info, and what all installed tools have in common.

# info_case KIND SCRIPT FUNCTION...: KIND is test_case or cuda_case.
info_case() {
    local behaviour
    for behaviour in "${@:3}"; do
        "$1" "info/$2/${behaviour//_/-}" bash "$SOURCE/tests/info/$2.sh" "$behaviour"
    done
}

info_case test_case explain on_the_host under_settings across_nodes
info_case cuda_case explain on_one_gpu over_the_cache on_several_gpus on_gpus_across_nodes

info_case test_case machine describes_the_build shows_the_links_of_a_topology_file \
    lists_every_setting fails_on_a_bad_environment rejects_bad_questions names_settings_that_matter
info_case cuda_case machine adds_what_the_driver_knows explains_gpus_without_any

info_case test_case manual tools_are_honest_about_their_output pages_match_the_help pages_are_clean

gpu_case gpu/info-explains-a-real-job bash "$SOURCE/tests/info/explain.sh" on_a_real_gpu
gpu_case gpu/info-describes-the-gpu bash "$SOURCE/tests/info/machine.sh" describes_a_real_gpu
