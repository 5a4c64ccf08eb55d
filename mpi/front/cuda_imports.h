/* Redirects the calls of programs and libraries that are linked to the driver, by rewriting their
 * tables of imports. To export the driver's names instead would break libraries that load the
 * driver themselves, and have variables of those names. */
#ifndef ALLFOLD_MPI_FRONT_CUDA_IMPORTS_H
#define ALLFOLD_MPI_FRONT_CUDA_IMPORTS_H

/* Before a look-up in a library, which mostly follows its loading and comes before its use. If the
 * library needs the driver, does it in all objects that are loaded. Any thread may call it. */
void cuda_imports_wrap_for(void *library);

#endif
