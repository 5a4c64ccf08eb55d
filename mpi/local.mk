include_HEADERS += mpi/allfold.h

# Compiled once for each ABI.
back_end_sources = \
    mpi/abi.h \
    mpi/addresses.c mpi/addresses.h \
    mpi/allreduce.c mpi/allreduce.h \
    mpi/api_allreduce.c \
    mpi/api_buffers.c mpi/api_buffers.h \
    mpi/api_fold.c mpi/api_fold.h \
    mpi/api_names.c mpi/api_names.h \
    mpi/api_set.c \
    mpi/api_state.c \
    mpi/attach.c \
    mpi/checks.c mpi/checks.h \
    mpi/collectives.c \
    mpi/communicators.c mpi/communicators.h \
    mpi/completions.c \
    mpi/constructors.c \
    mpi/contribution.c mpi/contribution.h \
    mpi/datatypes.c mpi/datatypes.h \
    mpi/errors.c mpi/errors.h \
    mpi/family.c mpi/family.h mpi/family_call.c mpi/family_call.h \
    mpi/fault_tolerance.c mpi/fault_tolerance.h \
    mpi/footprint.c mpi/footprint.h \
    mpi/fortran.c mpi/fortran.h \
    mpi/greeting.c mpi/greeting.h \
    mpi/iallreduce.c mpi/iallreduce.h \
    mpi/fortran_buffers.h mpi/fortran_handles.h \
    mpi/job_settings.c mpi/job_settings.h \
    mpi/lifecycle.c mpi/lifecycle.h \
    mpi/on_host.h \
    mpi/one_rank.h \
    mpi/pending.c mpi/pending.h \
    mpi/pmpi.c mpi/pmpi.h \
    mpi/reduce_local.c mpi/reduce_local.h \
    mpi/residents.c mpi/residents.h \
    mpi/roll_call.c mpi/roll_call.h \
    mpi/reporting.c mpi/reporting.h \
    mpi/sessions.c mpi/sessions.h \
    mpi/staged.c mpi/staged.h \
    mpi/threads.c mpi/threads.h \
    mpi/tool_world.c mpi/tool_world.h \
    mpi/transport.c mpi/transport.h \
    mpi/watchdog.c mpi/watchdog.h \
    mpi/wire.c mpi/wire.h \
    mpi/wrapper.h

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
