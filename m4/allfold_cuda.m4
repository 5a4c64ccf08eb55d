# _ALLFOLD_CUDA_HOME: asks $NVCC where its toolkit is. Its own path does not tell: it may be a
# wrapper, and conda keeps the toolkit under targets/.
AC_DEFUN([_ALLFOLD_CUDA_HOME], [
  allfold_nvcc_top () {
    "$NVCC" --dryrun -E -x cu /dev/null 2>&1 | $SED -n 's/^.. TOP=//p'
  }
  # Called through a link, nvcc finds none of its parts.
  AS_IF([test -z "`allfold_nvcc_top`"], [NVCC=`readlink -f "$NVCC"`])
  CUDA_HOME=`allfold_nvcc_top`
  # A toolkit that is spread over the system's folders may name none.
  AS_IF([test -z "$CUDA_HOME"], [CUDA_HOME=`AS_DIRNAME(["$NVCC"])`/..])
  CUDA_HOME=`readlink -f "$CUDA_HOME"`
])

# ALLFOLD_CUDA: sets NVCC, NVCC_ARCH, CUDA_HOME, CUDA_CPPFLAGS and the conditionals HAVE_CUDA
# and HAVE_NVTX.
# Nothing is linked: the library loads the driver at run time.
AC_DEFUN([ALLFOLD_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
      [use the CUDA toolkit under DIR @<:@default: wherever nvcc is, if anywhere@:>@])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [compute capabilities to compile for, with PTX for the newest @<:@default: 80,90@:>@])],
    [], [with_cuda_arch=80,90])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [more flags for the CUDA compiler])

  AS_CASE([$with_cuda],
    [no], [NVCC=],
    [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])

  allfold_cuda_missing= allfold_nvtx=no
  AS_IF([test "$with_cuda" = no], [allfold_cuda_missing="--without-cuda"],
    [test -z "$NVCC"], [allfold_cuda_missing="nvcc not found"],
    [_ALLFOLD_CUDA_HOME
     AS_IF([test -f "$CUDA_HOME/include/cuda.h" && test "$CUDA_HOME" != /usr],
       [CUDA_CPPFLAGS="-isystem $CUDA_HOME/include"])
     allfold_saved_CPPFLAGS=$CPPFLAGS
     CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
     AC_CHECK_DECL([cuCtxGetId], [],
       [allfold_cuda_missing="no cuda.h of CUDA 12 or later under $CUDA_HOME, the toolkit of $NVCC"],
       [[#include <cuda.h>]])
     AC_CHECK_HEADER([nvtx3/nvToolsExt.h], [allfold_nvtx=yes], [], [AC_INCLUDES_DEFAULT])
     CPPFLAGS=$allfold_saved_CPPFLAGS])

  AS_IF([test -z "$allfold_cuda_missing"], [
    allfold_known=`"$NVCC" --list-gpu-code | $SED 's/sm_//' | sort -n | paste -s -d , -`
    # Also as Spack, CMake and PyTorch spell them: 90a, 90-real, 9.0+PTX. The newest comes last.
    allfold_archs=`echo "$with_cuda_arch" | tr ',; ' '\n\n\n' |
      $SED '/^$/d; s/^sm_//; s/\.//; s/^\([[0-9]][[0-9]]*\)[[-+af]].*/\1/' | sort -u | sort -n`
    for allfold_arch in $allfold_archs; do
      AS_CASE([,$allfold_known,], [*,"$allfold_arch",*], [],
        [AC_MSG_ERROR([--with-cuda-arch: '$allfold_arch' is none of $allfold_known, which $NVCC knows])])
      NVCC_ARCH="$NVCC_ARCH -gencode arch=compute_$allfold_arch,code=sm_$allfold_arch"
    done
    AS_IF([test -z "$NVCC_ARCH"], [AC_MSG_ERROR([--with-cuda-arch needs a list such as 80,90])])
    NVCC_ARCH="$NVCC_ARCH -gencode arch=compute_$allfold_arch,code=compute_$allfold_arch"
    with_cuda_arch=`echo "$allfold_archs" | paste -s -d , -`
    AC_DEFINE([HAVE_CUDA], [1], [Define to 1 to build the GPU routes.])
    allfold_cuda_summary="$NVCC, for $with_cuda_arch and PTX; NVTX: $allfold_nvtx"
    AS_IF([test $allfold_nvtx = yes],
      [AC_DEFINE([HAVE_NVTX], [1], [Define to 1 to show calls to profilers.])])
    AC_DEFINE_UNQUOTED([CUDA_ARCHITECTURES], ["$with_cuda_arch"], [What the kernels are built for.])
    AC_SUBST([have_cuda], [yes])
  ], [
    AS_CASE([$with_cuda], [no|check], [], [AC_MSG_ERROR([--with-cuda=$with_cuda: $allfold_cuda_missing])])
    allfold_cuda_summary="no ($allfold_cuda_missing): building the host part only"
  ])
  AC_SUBST([NVCC_ARCH])
  AC_SUBST([CUDA_HOME])
  AC_SUBST([CUDA_CPPFLAGS])
  AM_CONDITIONAL([HAVE_CUDA], [test -z "$allfold_cuda_missing"])
  AM_CONDITIONAL([HAVE_NVTX], [test -z "$allfold_cuda_missing" && test $allfold_nvtx = yes])
])
