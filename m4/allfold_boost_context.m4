# ALLFOLD_BOOST_CONTEXT: sets CONTEXT_LIBS. Only the two functions in assembly are used, which have
# C linkage. The archive comes first, since the shared library would bring the C++ runtime along.
AC_DEFUN([ALLFOLD_BOOST_CONTEXT], [
  AC_ARG_VAR([CONTEXT_LIBS], [linker flags for Boost.Context])
  AC_MSG_CHECKING([for Boost.Context])
  allfold_saved_libs=$LIBS
  allfold_found=
  for allfold_flags in "${CONTEXT_LIBS:--l:libboost_context.a}" "${CONTEXT_LIBS:--lboost_context}"; do
    LIBS="$allfold_flags $allfold_saved_libs"
    AC_LINK_IFELSE([AC_LANG_CALL([], [jump_fcontext])], [allfold_found=$allfold_flags; break])
  done
  LIBS=$allfold_saved_libs
  AC_MSG_RESULT([${allfold_found:-no}])
  AS_IF([test -z "$allfold_found"],
    [AC_MSG_ERROR([Boost.Context not found: install its development package, or set CONTEXT_LIBS])])
  CONTEXT_LIBS=$allfold_found
])
