AC_PREREQ([2.69])
AC_INIT([Allfold], [0.2.0], [], [allfold])
AC_CONFIG_SRCDIR([device/fold_types.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AS_CASE([$prefix$exec_prefix$libdir], [*' '*|*:*],
  [AC_MSG_ERROR([LD_PRELOAD cannot hold a space or a colon: choose another prefix and libdir])],
  [*,*], [AC_MSG_ERROR([linker options cannot hold a comma: choose another prefix and libdir])])
AC_ARG_WITH([moduledir],
  [AS_HELP_STRING([--with-moduledir=DIR],
    [put the module file in DIR/allfold @<:@default: DATAROOTDIR/modulefiles@:>@])],
  [AS_CASE([$withval], [/*|'${'*], [], [AC_MSG_ERROR([--with-moduledir needs an absolute path])])],
  [with_moduledir='${datarootdir}/modulefiles'])
AC_SUBST([moduledir], [$with_moduledir])

AC_PROG_CC
AC_PROG_SED
AM_PROG_AR
LT_INIT([disable-static pic-only])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_getattr_np], [pthread])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])], [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

# On x86 GCC clears a call's arguments with `rep stos`, which takes a tenth of a small broadcast.
memset_flag=-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS $memset_flag"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM], [AC_SUBST([MEMSET_CFLAGS], [$memset_flag])])
CFLAGS=$saved_CFLAGS
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

ALLFOLD_MPI
ALLFOLD_BACK_ENDS
ALLFOLD_HWLOC
ALLFOLD_BOOST_CONTEXT
ALLFOLD_LIBDW
ALLFOLD_CUDA
ALLFOLD_FORTRAN
ALLFOLD_PYTHON
ALLFOLD_CMOCKA

AC_CONFIG_FILES([Makefile tests/config.sh])
AC_CONFIG_FILES([packaging/allfold.pc packaging/AllfoldConfig.cmake
  packaging/AllfoldConfigVersion.cmake packaging/]AC_PACKAGE_VERSION[:packaging/modulefile.in])
AC_OUTPUT

cat <<END

Allfold $PACKAGE_VERSION
  prefix      $prefix
  MPI         $allfold_mpi_summary
  back ends   $allfold_back_ends_summary
  hwloc       $allfold_hwloc_summary
  libdw       $allfold_libdw_summary
  CUDA        $allfold_cuda_summary
  Fortran     $allfold_fortran_summary
  Python      $allfold_python_summary
  unit tests  $allfold_cmocka_summary
END
