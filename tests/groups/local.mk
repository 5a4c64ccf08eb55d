check_PROGRAMS += tests/groups/node
tests_groups_node_SOURCES = tests/groups/faults.c tests/groups/node.c tests/groups/node.h \
    tests/groups/results.c tests/groups/traffic.c
tests_groups_node_LDFLAGS = -no-install
tests_groups_node_LDADD = src/libruntime.la tests/support/libreference.la -lm
if HAVE_CUDA
tests_groups_node_LDADD += device/libkernels.la
endif

EXTRA_DIST += tests/groups/cases.sh tests/groups/run
