# shellcheck shell=bash
# .ci/install runs the tests of installed.sh, which need a real installation.

tagged mpich,openmpi5 test_case install/exports bash "$SOURCE/tests/install/library.sh" exports
test_case install/soname-and-dependencies bash "$SOURCE/tests/install/library.sh" \
    soname_and_dependencies
test_case install/back-ends-wrap-what-the-front-exports bash "$SOURCE/tests/install/library.sh" \
    back_ends_wrap_what_the_front_exports
test_case install/configure-takes-other-mpis bash "$SOURCE/tests/install/configure.sh" \
    takes_other_mpis
test_case install/exports-the-same-with-lto bash "$SOURCE/tests/install/configure.sh" \
    exports_the_same_with_lto
test_case install/configure-refuses-unusable-paths bash "$SOURCE/tests/install/configure.sh" \
    refuses_unusable_paths
cuda_case install/configure-takes-cards bash "$SOURCE/tests/install/configure.sh" \
    takes_cards_in_any_order_and_spelling
cuda_case install/configure-builds-for-every-card bash "$SOURCE/tests/install/configure.sh" \
    builds_for_every_card_or_those_here
cuda_case install/configure-finds-the-toolkit bash "$SOURCE/tests/install/configure.sh" \
    finds_the_toolkit_behind_nvcc
