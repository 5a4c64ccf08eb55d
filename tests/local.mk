include tests/support/local.mk
include tests/machines/local.mk
include tests/fake_cuda/local.mk
include tests/unit/local.mk
include tests/device/local.mk
include tests/driver/local.mk
include tests/mpi/local.mk
include tests/checks/local.mk
include tests/nodes/local.mk
include tests/slices/local.mk
include tests/workspace/local.mk
include tests/staging/local.mk
include tests/family/local.mk
include tests/moves/local.mk
include tests/groups/local.mk
include tests/users/local.mk
include tests/requests/local.mk
include tests/timeout/local.mk
include tests/faults/local.mk
include tests/api/local.mk
include tests/streams/local.mk
include tests/totals/local.mk
include tests/sessions/local.mk
include tests/tuning/local.mk
include tests/programs/local.mk
include tests/slurm/local.mk
include tests/info/local.mk
include tests/languages/local.mk
include tests/forms/local.mk
include tests/python/local.mk
include tests/preload/local.mk
include tests/report/local.mk
include tests/install/local.mk
include tests/tree/local.mk
include tests/model/local.mk
include tests/threads/local.mk
include tests/instrumented/local.mk
include tests/runner/local.mk

# Builds the library and the tests in one make. `all` starts another on the same objects, so that
# must end first if any other goal may ask for it.
.PHONY: test-programs
test-programs: config.h $(BUILT_SOURCES) $(if $(filter-out test-programs,$(MAKECMDGOALS)),all)
	$(MAKE) $(AM_MAKEFLAGS) all-am $(check_LTLIBRARIES) $(check_PROGRAMS) $(check_SCRIPTS) $(check_DATA)

check-local:
	$(srcdir)/tests/run . '$(ONLY)'

clean-local:
	rm -rf tests/logs tsan coverage sanitize
