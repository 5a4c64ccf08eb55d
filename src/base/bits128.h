/* The C types of FOLD_I128 and FOLD_F128. */
#ifndef ALLFOLD_BASE_BITS128_H
#define ALLFOLD_BASE_BITS128_H

#include "device/fold_types.h"

#include <float.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#else
__extension__ typedef __float128 binary128;
#endif

/* Fortran's REAL*16 and COMPLEX*32 are C's long double, except where that is the x87 format. */
#define FOLD_REAL16 (LDBL_MANT_DIG == 64 ? FOLD_F128 : FOLD_LONG_DOUBLE)
#define FOLD_COMPLEX32 (LDBL_MANT_DIG == 64 ? FOLD_C128 : FOLD_LONG_DOUBLE_COMPLEX)

#endif
