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

# _ALLFOLD_CUDA_ALL: sets allfold_archs to the fewest targets that cover all cards from Volta on.
# Machine code also runs on its family's later minor versions. Not so on integrated GPUs, which
# exist only beside Arm cores, and each of which needs its own. A target takes about 90 s of one
# core to compile.
AC_DEFUN([_ALLFOLD_CUDA_ALL], [
  allfold_family=
  for allfold_arch in $allfold_known; do
    test $allfold_arch -ge 70 || continue
    AS_CASE([$allfold_arch],
      [72|87|88|101|110], [test "$host_cpu" = aarch64 || continue],
      [${allfold_family}?], [continue],
      [allfold_family=${allfold_arch%?}])
    allfold_archs="$allfold_archs $allfold_arch"
  done
])

# _ALLFOLD_CUDA_NATIVE: sets allfold_archs to the newest known target that each card here reaches.
AC_DEFUN([_ALLFOLD_CUDA_NATIVE], [
  for allfold_card in `nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      $SED -n 's/^\([[0-9]][[0-9]]*\)\.\([[0-9]]\)$/\1\2/p'`; do
    allfold_best=
    for allfold_arch in $allfold_known; do
      test $allfold_arch -ge 70 && test $allfold_arch -le $allfold_card && allfold_best=$allfold_arch
    done
    test -z "$allfold_best" || allfold_archs="$allfold_archs $allfold_best"
  done
  AS_IF([test -z "$allfold_archs"],
    [AC_MSG_WARN([--with-cuda-arch=native: there is no card here that $NVCC builds for; taking 80,90])
     allfold_archs="80 90"])
])

# _ALLFOLD_CUDA_ARCH: sets the flags for Allfold's own kernels, KERNEL_ARCH, and for the tests and
# examples, NVCC_ARCH. The driver would compile PTX inside an MPI call, which takes many seconds. So
# the kernels have it only for an explicit list.
AC_DEFUN([_ALLFOLD_CUDA_ARCH], [
  allfold_known=`"$NVCC" --list-gpu-code | $SED -n 's/^sm_\([[0-9]]*\)$/\1/p' | sort -n`
  allfold_archs= allfold_ptx= KERNEL_ARCH=
  AS_CASE([$with_cuda_arch],
    [all], [_ALLFOLD_CUDA_ALL],
    [native], [_ALLFOLD_CUDA_NATIVE],
    [# Also as Spack, CMake and PyTorch spell them: 90a, 90-real, 9.0+PTX.
     allfold_archs=`echo "$with_cuda_arch" | tr ',; ' '\n\n\n' |
       $SED 's/^sm_//; s/\.//; s/^\([[0-9]][[0-9]]*\)[[-+af]].*/\1/'`
     allfold_ptx=" and PTX"])
  allfold_archs=`printf '%s\n' $allfold_archs | sort -u | sort -n`
  allfold_known=`echo "$allfold_known" | paste -s -d , -`
  for allfold_arch in $allfold_archs; do
    AS_CASE([,$allfold_known,], [*,"$allfold_arch",*], [],
      [AC_MSG_ERROR([--with-cuda-arch: '$allfold_arch' is none of $allfold_known, which $NVCC knows])])
    KERNEL_ARCH="$KERNEL_ARCH -gencode arch=compute_$allfold_arch,code=sm_$allfold_arch"
  done
  AS_IF([test -z "$KERNEL_ARCH"],
    [AC_MSG_ERROR([--with-cuda-arch needs all, native, or a list such as 80,90])])
  NVCC_ARCH="$KERNEL_ARCH -gencode arch=compute_$allfold_arch,code=compute_$allfold_arch"
  test -z "$allfold_ptx" || KERNEL_ARCH=$NVCC_ARCH
  CUDA_ARCHITECTURES=`echo "$allfold_archs" | paste -s -d , -`$allfold_ptx
  # The tests take long to compile. Two targets reach every card, and both kinds of their code.
  allfold_oldest=`echo "$allfold_archs" | $SED 1q`
  AS_IF([test "$with_cuda_arch" = all],
    [NVCC_ARCH="-gencode arch=compute_$allfold_oldest,code=compute_$allfold_oldest -arch=sm_90"])
  AS_IF([test $allfold_oldest -lt 75],
    [KERNEL_ARCH="$KERNEL_ARCH -Wno-deprecated-gpu-targets"
     NVCC_ARCH="$NVCC_ARCH -Wno-deprecated-gpu-targets"])
])

# ALLFOLD_CUDA: sets NVCC, KERNEL_ARCH, NVCC_ARCH, CUDA_ARCHITECTURES, CUDA_HOME, CUDA_CPPFLAGS and
# the conditionals HAVE_CUDA, HAVE_NVTX and FOR_ALL_CARDS.
# Nothing is linked: the library loads the driver at run time.
AC_DEFUN([ALLFOLD_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
      [use the CUDA toolkit under DIR @<:@default: wherever nvcc is, if anywhere@:>@])],
    [], [with_cuda=check])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [the cards to compile for: all, native for those of this machine, or compute capabilities
       such as 80,90, with PTX for the newest @<:@default: all@:>@])],
    [], [with_cuda_arch=all])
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
    _ALLFOLD_CUDA_ARCH
    AC_DEFINE([HAVE_CUDA], [1], [Define to 1 to build the GPU routes.])
    allfold_cuda_summary="$NVCC, for $CUDA_ARCHITECTURES; NVTX: $allfold_nvtx"
    AS_IF([test $allfold_nvtx = yes],
      [AC_DEFINE([HAVE_NVTX], [1], [Define to 1 to show calls to profilers.])])
    AC_DEFINE_UNQUOTED([CUDA_ARCHITECTURES], ["$CUDA_ARCHITECTURES"],
      [What the kernels are built for.])
    AC_SUBST([have_cuda], [yes])
  ], [
    AS_CASE([$with_cuda], [no|check], [], [AC_MSG_ERROR([--with-cuda=$with_cuda: $allfold_cuda_missing])])
    allfold_cuda_summary="no ($allfold_cuda_missing): building the host part only"
  ])
  AC_SUBST([KERNEL_ARCH])
  AC_SUBST([NVCC_ARCH])
  AC_SUBST([CUDA_ARCHITECTURES])
  AC_SUBST([CUDA_HOME])
  AC_SUBST([CUDA_CPPFLAGS])
  AM_CONDITIONAL([HAVE_CUDA], [test -z "$allfold_cuda_missing"])
  AM_CONDITIONAL([FOR_ALL_CARDS], [test "$with_cuda_arch" = all])
  AM_CONDITIONAL([HAVE_NVTX], [test -z "$allfold_cuda_missing" && test $allfold_nvtx = yes])
])
