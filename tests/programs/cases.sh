# shellcheck shell=bash

# program_case KIND SCRIPT FUNCTION [ARGUMENT]...: KIND is test_case, cuda_case or gpu_case.
program_case() {
    local name="programs/$2/${*:3}"
    "$1" "${name//[ _]/-}" bash "$SOURCE/tests/programs/$2.sh" "${@:3}"
}

for behaviour in passes_arguments_input_and_status becomes_the_program keeps_an_existing_preload \
    leaves_a_script_without_mpi_alone works_after_a_move_and_through_a_link \
    names_a_path_that_cannot_be_preloaded explains_itself_and_its_errors \
    sets_what_its_flags_say refuses_a_bad_setting; do
    tagged mpich program_case test_case run "$behaviour"
done

for behaviour in spreads_the_ranks_of_the_mpi spreads_the_ranks_of_mpich spreads_the_ranks_of_srun \
    takes_the_nearest_gpu keeps_to_the_visible_gpus orders_by_address_not_by_ordinal \
    warns_once_of_a_poor_topology warns_once_without_a_gpu leaves_no_trace_in_the_program \
    starts_no_back_end_that_makes_contexts works_when_installed; do
    program_case cuda_case bind "$behaviour"
done
tagged waits program_case cuda_case bind goes_on_without_a_rank_that_never_comes
program_case test_case bind explains_a_missing_or_bad_rank
program_case test_case bind costs_nothing_unless_asked

tagged mpich,sanitize program_case test_case bench explains_itself_and_bad_input
tagged mpich,openmpi5,sanitize program_case test_case bench runs_every_mode
tagged mpich,openmpi5 program_case test_case bench runs_every_collective
tagged mpich,openmpi5 program_case test_case bench runs_the_api
tagged openmpi5,sanitize program_case test_case bench runs_every_move
program_case test_case bench fails_on_a_wrong_move
program_case cuda_case bench runs_moves_on_the_stand_in
program_case gpu_case bench runs_moves_on_a_gpu
for behaviour in prints_csv_that_scripts_can_rely_on prints_a_table runs_every_type_and_operator \
    fails_on_a_wrong_result draws_a_plot keeps_a_plot_if_gnuplot_fails; do
    tagged mpich program_case test_case bench "$behaviour"
done
tagged mpich program_case cuda_case bench runs_on_the_stand_in
tagged mpich program_case cuda_case bench runs_every_call_and_memory_on_the_stand_in
tagged mpich program_case cuda_case bench keeps_gpu_buffers_from_an_unaware_mpi
for behaviour in runs_loops_beside_nccl_on_the_stand_in goes_on_without_nccl \
    fails_on_a_step_that_is_lost; do
    program_case cuda_case bench "$behaviour"
done
tagged mpich program_case gpu_case bench runs_on_a_gpu
program_case gpu_case bench runs_loops_on_a_gpu

tagged mpich,openmpi5,sanitize program_case test_case machine runs_every_host_route
for behaviour in takes_one_rank does_not_pass_a_route_that_fell_back crosses_split_nodes \
    crosses_hosts catches_one_wrong_element blames_the_mpi_for_its_own_result shows_where_it_crashed \
    ends_a_hang stops_when_the_time_is_up refuses_what_it_cannot_check; do
    program_case test_case machine "$behaviour"
done
for behaviour in spreads_over_the_gpus_of_the_stand_in names_a_bad_link \
    says_that_ranks_share_one_of_several_gpus runs_every_engine_among_nodes_that_differ \
    names_the_engines_that_are_missing; do
    program_case cuda_case machine "$behaviour"
done
for behaviour in runs_on_a_gpu runs_on_a_split_gpu runs_on_a_gpu_across_split_nodes; do
    program_case gpu_case machine "$behaviour"
done

for behaviour in names_the_least_and_the_mean takes_the_median_of_repeats \
    gives_each_mode_its_figure keeps_collectives_apart reads_a_header_after_stray_bytes \
    compares_two_runs explains_bad_input; do
    program_case test_case summary "$behaviour"
done

for behaviour in rewrites_only_what_it_has_measured changes_no_page_for_bad_results \
    makes_every_table_of_the_page gives_share_and_saving_of_an_application \
    refuses_an_application_whose_results_differ; do
    program_case test_case figures "$behaviour"
done

for behaviour in installs_what_a_bare_machine_lacks uses_sudo_unless_root \
    leaves_the_users_mpi_alone lists_what_another_system_needs shows_a_verdict_on_the_host; do
    program_case test_case quickstart "$behaviour"
done
program_case gpu_case quickstart shows_a_verdict_and_the_graph_on_a_gpu

tagged mpich program_case test_case package installs_and_uninstalls
program_case test_case package tarball_holds_every_source
program_case test_case package two_goals_start_one_make_at_a_time

tagged mpich,openmpi5 program_case test_case examples solver_takes_allfold_by_linking
program_case test_case examples solver_repeats_to_the_same_bits
program_case gpu_case examples cuda_solver_takes_gpu_direct
program_case gpu_case examples graph_solver_agrees_with_the_blocking_one 2
program_case gpu_case examples graph_solver_agrees_with_the_blocking_one 3
program_case gpu_case examples cupy_script_takes_gpu_direct
program_case test_case examples torch_script_takes_host
program_case gpu_case examples torch_script_takes_gpu_direct
program_case gpu_case examples torch_script_maps_expandable_segments

tagged mpich,openmpi5 program_case test_case examples solver_agrees_with_stock 2
program_case test_case examples solver_agrees_with_stock 4

for ranks in 2 4; do
    for example in melt peptide min; do
        program_case test_case applications lammps "$example" "$ranks"
    done
    program_case test_case applications hpc_challenge "$ranks"
done
