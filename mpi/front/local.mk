lib_LTLIBRARIES += liballfold.la
liballfold_la_SOURCES = \
    mpi/front/absent.c mpi/front/absent.h \
    mpi/front/back_end.c mpi/front/back_end.h \
    mpi/front/bypass.c mpi/front/bypass.h \
    mpi/front/caller.c mpi/front/caller.h \
    mpi/front/chain.c mpi/front/chain.h \
    mpi/front/dispatch.c mpi/front/dispatch.h \
    mpi/front/dlsym.c \
    mpi/front/entries.c mpi/front/entries.h \
    mpi/front/exports.c mpi/front/exports.h \
    mpi/front/interface.h \
    mpi/front/loader.c mpi/front/loader.h \
    mpi/front/lookup.c mpi/front/lookup.h \
    mpi/front/rebind.c mpi/front/rebind.h \
    mpi/front/scope.c mpi/front/scope.h \
    mpi/front/words.h \
    src/base/message.c src/base/objects.c src/base/output.c src/config/settings.c src/config/parse.c
if HAVE_CUDA
# A program may use the driver before MPI_Init.
liballfold_la_SOURCES += \
    mpi/front/cuda_imports.c mpi/front/cuda_imports.h \
    src/cuda/observer.c \
    src/cuda/interpose.c src/cuda/interpose.h
endif
liballfold_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
liballfold_la_CFLAGS = $(LIBRARY_CFLAGS)
# Others keep the addresses of its functions, so it is never unloaded.
liballfold_la_LDFLAGS = -version-info 1:0:1 -Wl,-z,nodelete \
    -Wl,--version-script=$(srcdir)/mpi/front/exports.map
EXTRA_liballfold_la_DEPENDENCIES = mpi/front/exports.map
EXTRA_DIST += mpi/front/exports.map
