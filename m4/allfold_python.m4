# ALLFOLD_PYTHON: where the Python package goes. It is pure Python, so the build needs no interpreter.
#
# AM_PATH_PYTHON would choose a folder that Debian's Python does not search. So this asks for those
# that the interpreter does search, and takes the first in the prefix's lib or lib64.
AC_DEFUN([ALLFOLD_PYTHON], [
AC_ARG_VAR([PYTHON], [the interpreter that is to find the Python package])
AC_PATH_PROG([PYTHON], [python3])
AC_ARG_WITH([pythondir],
  [AS_HELP_STRING([--with-pythondir=DIR],
    [put the Python package in DIR/allfold @<:@default: where PYTHON looks under PREFIX@:>@])],
  [AS_CASE([$withval], [/*|'${'*], [], [AC_MSG_ERROR([--with-pythondir needs an absolute path])])],
  [AS_IF([test "$prefix" = NONE], [allfold_prefix=$ac_default_prefix], [allfold_prefix=$prefix])
   allfold_folder=`"${PYTHON:-false}" -c '[
import os, site, sys
folders = [os.path.relpath(folder, sys.argv[1])
           for folder in site.getsitepackages() + [site.getusersitepackages()]]
folders.append("lib/python%d.%d/site-packages" % sys.version_info[:2])
print(next(folder for folder in folders if folder.startswith(("lib/", "lib64/"))))
]' "$allfold_prefix" 2>&AS_MESSAGE_LOG_FD` || allfold_folder=lib/python3/site-packages
   with_pythondir='${prefix}'/$allfold_folder])
AC_SUBST([pythondir], [$with_pythondir])
allfold_python_summary="the package goes to $with_pythondir"
])
