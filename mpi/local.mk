include_HEADERS += mpi/allfold.h

# Compiled once for each ABI.
back_end_sources = \
    mpi/abi.h \
    mpi/addresses.c mpi/addresses.h \
    mpi/attach.c \
    mpi/call.c mpi/call.h \
    mpi/checks.c mpi/checks.h \
    mpi/comm.c mpi/comm.h mpi/comm_state.h \
    mpi/comm_set_up.c mpi/comm_set_up.h \
    mpi/compare.c mpi/compare.h \
    mpi/contribution.c mpi/contribution.h \
    mpi/coverage.c mpi/coverage.h \
    mpi/describe.c mpi/describe.h \
    mpi/early_team.c mpi/early_team.h \
    mpi/envelope.c mpi/envelope.h \
    mpi/errors.c mpi/errors.h \
    mpi/f90_types.c mpi/f90_types.h \
    mpi/fault_tolerance.c \
    mpi/floats.c mpi/floats.h \
    mpi/init.c mpi/init.h \
    mpi/lifecycle.c mpi/lifecycle.h \
    mpi/local.c mpi/local.h \
    mpi/neighbours.c mpi/neighbours.h \
    mpi/pmpi.c mpi/pmpi.h \
    mpi/roster.c mpi/roster.h \
    mpi/sessions.c mpi/sessions.h \
    mpi/tally.c mpi/tally.h \
    mpi/threads.c mpi/threads.h \
    mpi/tool_world.c \
    mpi/types.c mpi/types.h \
    mpi/watch.c mpi/watch.h \
    mpi/entry/api_allreduce.c mpi/entry/api_allreduce.h \
    mpi/entry/api_buffers.c mpi/entry/api_buffers.h \
    mpi/entry/api_enqueue.c mpi/entry/api_enqueue.h \
    mpi/entry/api_fortran.c \
    mpi/entry/api_names.c mpi/entry/api_names.h \
    mpi/entry/api_set.c \
    mpi/entry/api_state.c \
    mpi/entry/collectives.c \
    mpi/entry/api_totals.c mpi/entry/api_totals.h \
    mpi/entry/api_totals_enqueue.c \
    mpi/entry/completions.c \
    mpi/entry/constructors.c \
    mpi/entry/fortran.c mpi/entry/fortran.h \
    mpi/entry/fortran_collectives.c \
    mpi/entry/parameters.h \
    mpi/entry/wrapper.h \
    mpi/fallback/datatype_layout.c mpi/fallback/datatype_layout.h \
    mpi/fallback/own_fold.c mpi/fallback/fallback.h mpi/fallback/pass_on.c \
    mpi/fallback/host_copies.c mpi/fallback/host_copies.h \
    mpi/fallback/move_copies.c mpi/fallback/move_copies.h \
    mpi/fallback/reduction_copies.c mpi/fallback/reduction_copies.h \
    mpi/fallback/wait_for_stream.c \
    mpi/moves/blocks.c mpi/moves/blocks.h \
    mpi/moves/run.c mpi/moves/run.h \
    mpi/net/collectives.c mpi/net/collectives.h \
    mpi/net/group.h \
    mpi/net/handshake.c \
    mpi/net/job_settings.c \
    mpi/net/leaders.c mpi/net/leaders.h \
    mpi/net/mpi_gpus.c mpi/net/mpi_gpus.h \
    mpi/net/own_comm.c mpi/net/own_comm.h \
    mpi/net/rank_hosts.c mpi/net/rank_hosts.h \
    mpi/net/reporting.c \
    mpi/net/roll_call.c mpi/net/roll_call.h \
    mpi/net/transport.c mpi/net/transport.h \
    mpi/net/watchdog.c \
    mpi/requests/claim.c mpi/requests/claim.h \
    mpi/requests/followed.c mpi/requests/followed.h \
    mpi/requests/served.c mpi/requests/served.h \
    mpi/requests/staged.c mpi/requests/staged.h \
    mpi/requests/table.c mpi/requests/table.h \
    mpi/users/buffer.c mpi/users/buffer.h \
    mpi/users/element.c mpi/users/element.h \
    mpi/users/hold.c mpi/users/hold.h \
    mpi/users/operands.c mpi/users/operands.h \
    mpi/users/run.c mpi/users/run.h \
    mpi/users/task.c mpi/users/task.h

backenddir = $(pkglibdir)
backend_LTLIBRARIES =
BACK_END_LDFLAGS = -module -avoid-version -export-symbols-regex '^(wrapper_|back_end_(attach|note_load)$$)'
BACK_END_NEEDS = src/libruntime.la

if HAVE_CUDA
# Past libtool, which would name the folder of the build or of the prefix.
backend_LTLIBRARIES += mpi/liballfold-kernels.la
mpi_liballfold_kernels_la_SOURCES =
mpi_liballfold_kernels_la_LIBADD = device/libkernels.la
mpi_liballfold_kernels_la_LDFLAGS = -avoid-version
BACK_END_LDFLAGS += -Wl,--no-as-needed,mpi/.libs/liballfold-kernels.so -Wl,-rpath,'$$ORIGIN'
BACK_END_NEEDS += mpi/liballfold-kernels.la
endif

if BACK_END_OPENMPI
backend_LTLIBRARIES += mpi/openmpi.la
mpi_openmpi_la_SOURCES = $(back_end_sources)
mpi_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENMPI_CPPFLAGS)
mpi_openmpi_la_CFLAGS = $(LIBRARY_CFLAGS)
mpi_openmpi_la_LDFLAGS = $(BACK_END_LDFLAGS)
mpi_openmpi_la_DEPENDENCIES = $(BACK_END_NEEDS)
# Its handles are the addresses of variables. The MPI comes first: hwloc's folder may hold another.
mpi_openmpi_la_LIBADD = $(OPENMPI_LIBS) src/libruntime.la
endif

if BACK_END_MPICH
backend_LTLIBRARIES += mpi/mpich.la
mpi_mpich_la_SOURCES = $(back_end_sources)
mpi_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CPPFLAGS)
mpi_mpich_la_CFLAGS = $(LIBRARY_CFLAGS)
mpi_mpich_la_LDFLAGS = $(BACK_END_LDFLAGS)
mpi_mpich_la_DEPENDENCIES = $(BACK_END_NEEDS)
mpi_mpich_la_LIBADD = src/libruntime.la
endif

if BACK_END_STANDARD
backend_LTLIBRARIES += mpi/standard.la
mpi_standard_la_SOURCES = $(back_end_sources)
mpi_standard_la_CPPFLAGS = $(AM_CPPFLAGS) $(STANDARD_CPPFLAGS)
mpi_standard_la_CFLAGS = $(LIBRARY_CFLAGS)
mpi_standard_la_LDFLAGS = $(BACK_END_LDFLAGS)
mpi_standard_la_DEPENDENCIES = $(BACK_END_NEEDS)
mpi_standard_la_LIBADD = src/libruntime.la
endif

# The front looks for them in the build as it does in an installation.
all-local: $(backend_LTLIBRARIES)
	@$(MKDIR_P) .libs && ln -sfn ../mpi/.libs .libs/allfold
