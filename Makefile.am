# One make for the whole tree; each folder lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)
# Contraction would change the bits that the library promises.
AM_CFLAGS = -std=c11 -ffp-contract=off -Wall -Wextra -Wshadow -Wstrict-prototypes \
    -Wmissing-prototypes $(WERROR)
# An error handler may throw, and mpi/watch.c must then clean up.
LIBRARY_CFLAGS = $(AM_CFLAGS) $(MEMSET_CFLAGS) -fvisibility=hidden -fexceptions

bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_SCRIPTS =
check_DATA =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

include device/local.mk
include src/simd/local.mk
include src/local.mk
include src/cuda/local.mk
include mpi/local.mk
include mpi/front/local.mk
include fortran/local.mk
include python/local.mk
include tools/local.mk
include scripts/local.mk
include examples/local.mk
include packaging/local.mk
include tests/local.mk
