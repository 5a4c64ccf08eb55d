# ALLFOLD_LIBDW: defines HAVE_LIBDW. Only its headers are used; a job loads the library at need.
AC_DEFUN([ALLFOLD_LIBDW], [
  AC_CHECK_HEADER([elfutils/libdwfl.h],
    [AC_DEFINE([HAVE_LIBDW], [1], [The headers of libdw are there.])
     allfold_libdw_summary=yes],
    [allfold_libdw_summary="no (libdw not found: no source lines, and no stacks of missing ranks)"])
])
