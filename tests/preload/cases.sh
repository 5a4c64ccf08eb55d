# shellcheck shell=bash

# preload_case SCRIPT FUNCTION [ARGUMENT]...
preload_case() {
    local name="preload/$1/${*:2}"
    test_case "${name//[ _]/-}" bash "$SOURCE/tests/preload/$1.sh" "${@:2}"
}

for mpi in openmpi mpich openmpi5 mpich5 standard; do
    preload_case mpis one_install_serves "$mpi"
done
for mpi in mpich openmpi5 mpich5 standard; do
    preload_case mpis folds_the_optional_types "$mpi"
done
for behaviour in serves_condas_mpi4py a_serial_program_finds_no_mpi runs_without_a_back_end \
    runs_with_a_broken_back_end runs_on_an_unknown_mpi hides_what_the_mpi_lacks \
    loads_no_mpi_into_children starts_a_program_with_asan times_the_front; do
    preload_case mpis "$behaviour"
done

for behaviour in stubs_stay_their_callers a_tool_serves_the_whole_module destructors_may_call_mpi \
    constructors_may_wait_for_a_call a_pointer_to_a_stub_stays_one a_place_may_call_either \
    pointers_keep_their_values threads_may_race_to_a_stub a_stubs_library_may_call_back \
    what_a_constructor_loads_stays_local a_stubs_default_version_counts any_thread_may_call_a_stub \
    a_first_tail_call_finds_its_stub two_sets_of_stubs_stay_apart two_mpis_stay_apart \
    the_first_mpi_that_stays_is_served a_reloaded_module_is_bound_again a_stub_keeps_its_address \
    a_stubs_address_takes_no_callback a_weak_reference_is_null_at_once \
    a_library_is_global_from_its_time a_global_library_stays_for_its_users \
    a_modules_stubs_stay_for_their_users \
    a_lazy_import_waits_for_its_library deep_binding_keeps_its_order \
    a_constructor_may_wait_for_the_first_call loading_leaves_no_error_behind \
    dlsym_answers_each_module dlsym_misses_what_is_not_there a_tool_ahead_reaches_a_modules_mpi \
    a_shared_library_searches_all_its_modules a_callback_makes_no_tool_of_stubs \
    a_probe_waits_for_no_list_of_objects no_call_waits_for_the_list_of_objects \
    program_headers_may_have_moved a_late_driver_is_noticed \
    a_last_call_runs_no_constructor_again \
    a_global_second_mpi_takes_no_call what_the_program_has_found_stays a_deep_modules_pointer_is_no_stubs \
    a_module_needs_no_start_files a_guess_is_named \
    a_program_may_be_profiled a_sanitized_program_keeps_its_stubs; do
    preload_case modules "$behaviour"
done

for way in preloaded linked in_a_module; do
    tagged mpich preload_case tools sees_what_is_not_served "$way"
done
for behaviour in sees_fortran sees_no_fortran_if_it_wraps_c_alone need_not_link_the_mpi \
    may_split_the_world may_reverse_the_world may_wrap_mmap may_stand_ahead_and_pass_calls_on \
    eztrace_traces_the_rest; do
    preload_case tools "$behaviour"
done

for behaviour in names_a_tool_ahead names_a_tool_that_takes_reductions names_an_mpi_linked_ahead \
    names_an_init_past_it is_quiet_in_other_processes; do
    tagged mpich,openmpi5 preload_case absence "$behaviour"
done
for call in blocking nonblocking; do
    tagged mpich,openmpi5 preload_case absence names_ranks_without_it "$call"
done
