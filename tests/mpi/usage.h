/* What this process holds, as /proc shows it. */
#ifndef ALLFOLD_TESTS_MPI_USAGE_H
#define ALLFOLD_TESTS_MPI_USAGE_H

long count_files(const char *pattern);
long count_descriptors(void);

/* Those whose line in /proc/self/maps contains the text. */
long count_mappings(const char *containing);

/* 0 under AddressSanitizer, which holds freed memory back, and finds leaks itself. */
long resident_kib(void);

#endif
