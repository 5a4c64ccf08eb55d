EXTRA_DIST += tests/faults/cases.sh tests/faults/killed.sh

check_PROGRAMS += tests/faults/behaviours
tests_faults_behaviours_SOURCES = \
    tests/faults/damage.c tests/faults/damage.h tests/faults/fault.c tests/faults/fault.h \
    tests/faults/imports.c tests/faults/imports.h tests/faults/machine.c tests/faults/neighbours.c \
    tests/faults/own_files.c tests/faults/own_files.h tests/faults/restart.c tests/faults/restart.h \
    tests/faults/system_calls.c
if HAVE_CUDA
tests_faults_behaviours_SOURCES += tests/faults/gpu.c tests/faults/offers.c tests/faults/offers.h
endif
tests_faults_behaviours_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
tests_faults_behaviours_LDFLAGS = -no-install
tests_faults_behaviours_LDADD = $(MPI_TEST_LIBS)

# The names of this machine's system calls.
BUILT_SOURCES += tests/faults/system_calls.def
CLEANFILES += tests/faults/system_calls.def
tests/faults/system_calls.def:
	$(AM_V_GEN)$(MKDIR_P) tests/faults && echo '#include <sys/syscall.h>' | $(CC) -dM -E - | \
	    sed -n 's/^.define SYS_\([a-z0-9_]*\) .*/"\1",/p' >$@
