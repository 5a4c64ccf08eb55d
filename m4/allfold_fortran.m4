# ALLFOLD_FORTRAN: whether the Fortran wrapper of the tools' MPI can compile the module.
AC_DEFUN([ALLFOLD_FORTRAN], [
  AC_ARG_VAR([MPIFORT], [the MPI compiler wrapper for the Fortran module, or `no'])
  AC_ARG_VAR([FCFLAGS], [its flags @<:@default: -O2@:>@])
  : ${FCFLAGS=-O2}
  allfold_mpifort_given=$MPIFORT
  AS_IF([test -z "$MPIFORT"],
    [MPIFORT=`echo "$MPICC" | $SED -n 's,mpicc\([[^/]]*\)$,mpifort\1,p'`])
  AC_MSG_CHECKING([whether ${MPIFORT:-mpifort} compiles the Fortran module])
  allfold_fortran=no
  AS_IF([test -n "$MPIFORT" && test "$MPIFORT" != no], [
    mkdir conftest.fortran && cp "$srcdir/fortran/allfold.f90" conftest.fortran
    (cd conftest.fortran && $MPIFORT $FCFLAGS -fPIC -c allfold.f90 && test -f allfold.mod) \
      >&AS_MESSAGE_LOG_FD 2>&1 && allfold_fortran=yes
    rm -rf conftest.fortran])
  AC_MSG_RESULT([$allfold_fortran])
  AS_CASE([$allfold_fortran:$allfold_mpifort_given],
    [yes:*], [allfold_fortran_summary=$MPIFORT],
    [no:|no:no], [allfold_fortran_summary="only the module's source"],
    [AC_MSG_ERROR([$MPIFORT cannot compile the Fortran module; see config.log])])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$allfold_fortran" = yes])
])
