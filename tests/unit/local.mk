EXTRA_DIST += tests/unit/cases.sh
EXTRA_DIST += tests/unit/dlsym.sh tests/unit/dlsym/layer.c tests/unit/dlsym/main.c \
    tests/unit/dlsym/other_hook.c tests/unit/dlsym/wrappers.c
EXTRA_DIST += tests/unit/simd_arm.sh tests/unit/simd_cross_main.c tests/unit/simd_uses.sh \
    tests/unit/simd_x86.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_reference
tests_unit_test_reference_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_reference_LDFLAGS = -no-install
tests_unit_test_reference_LDADD = tests/support/libreference.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_simd
tests_unit_test_simd_SOURCES = tests/unit/test_simd.c tests/unit/simd_checks.h \
    tests/unit/simd_fold_checks.c tests/unit/simd_mode_checks.c tests/unit/simd_scan_checks.c \
    tests/unit/simd_total_checks.c tests/unit/simd_trial.c
tests_unit_test_simd_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_simd_LDFLAGS = -no-install
tests_unit_test_simd_LDADD = src/simd/libsimd.la tests/support/libreference.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_cores
tests_unit_test_cores_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_cores_LDFLAGS = -no-install
tests_unit_test_cores_LDADD = src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_plan
tests_unit_test_plan_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_plan_LDFLAGS = -no-install
tests_unit_test_plan_LDADD = src/libruntime.la tests/support/libreference.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_settings
tests_unit_test_settings_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_settings_LDFLAGS = -no-install
tests_unit_test_settings_LDADD = src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_parse
tests_unit_test_parse_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_parse_LDFLAGS = -no-install
tests_unit_test_parse_LDADD = src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_wait
tests_unit_test_wait_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_wait_LDFLAGS = -no-install
tests_unit_test_wait_LDADD = src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_gpu_map
tests_unit_test_gpu_map_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_gpu_map_LDFLAGS = -no-install
tests_unit_test_gpu_map_LDADD = tests/machines/libmachines.la src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_topology
tests_unit_test_topology_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_topology_LDFLAGS = -no-install
tests_unit_test_topology_LDADD = tests/machines/libmachines.la src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_bind
tests_unit_test_bind_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS) $(HWLOC_CFLAGS)
tests_unit_test_bind_LDFLAGS = -no-install
tests_unit_test_bind_LDADD = tools/bind/libbind.la src/libruntime.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_nodes
tests_unit_test_nodes_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_nodes_LDFLAGS = -no-install
tests_unit_test_nodes_LDADD = src/libruntime.la tests/support/libreference.la $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_multinode
tests_unit_test_multinode_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_multinode_LDFLAGS = -no-install
tests_unit_test_multinode_LDADD = src/libruntime.la $(CMOCKA_LIBS)
endif
