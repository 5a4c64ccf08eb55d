threads_own = tests/threads/call.c tests/threads/call.h tests/threads/fake_mpi.c \
    tests/threads/fake_mpi.h tests/threads/library.c tests/threads/library.h tests/threads/main.c
EXTRA_DIST += $(threads_own) tests/threads/cases.sh tests/threads/run

# Built only when tests/threads/run asks, since not every compiler has ThreadSanitizer.
threads_files = $(back_end_sources) $(src_libruntime_la_SOURCES) $(src_simd_libsimd_la_SOURCES)
threads_objects = $(patsubst %.c,tsan/%.o,$(filter %.c,$(threads_files)))
threads_headers = config.h $(filter %.h,$(threads_files) $(threads_own))
THREADS_COMPILE = $(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(DEFS) -I. $(src_libruntime_la_CPPFLAGS) \
    $(MPI_CPPFLAGS) $(CPPFLAGS) $(filter-out -W%,$(AM_CFLAGS)) -O0 -g -fPIC -fsanitize=thread \
    $(if $(filter tests/%,$*),,-fvisibility=hidden) -c -o $@ $<
# The plain archives add what is not instrumented: the further instruction sets, and the kernels.
threads_plain = src/libruntime.la
if HAVE_CUDA
threads_plain += device/libkernels.la
endif
THREADS_LINK = $(AM_V_CCLD)$(CC) -shared -fsanitize=thread $(LDFLAGS) \
    -Wl,--wrap=mmap,--wrap=munmap -o $@ $(filter-out tsan/$*.o %.la,$^) \
    $(foreach la,$(threads_plain),$(dir $(la)).libs/$(notdir $(la:.la=.a))) $(HWLOC_LIBS) \
    $(CONTEXT_LIBS) $(LIBS) -lm

tsan/%.o: %.c $(threads_headers)
	$(THREADS_COMPILE)

tsan/ranks: $(patsubst %.c,tsan/%.o,$(filter %.c,$(threads_own))) tests/support/libreference.la
	$(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -fsanitize=thread $(LDFLAGS) \
	    -no-install -export-dynamic -o $@ $^ -Wl,--no-as-needed $(MPI_LIBS) $(LIBS) -lm

tsan/back_end.so: $(threads_objects) $(threads_plain)
	$(THREADS_LINK)

# The same with one file's release stores relaxed.
tsan/%.weak.o: %.c $(threads_headers)
	$(THREADS_COMPILE) -w -U__ATOMIC_RELEASE -D__ATOMIC_RELEASE=__ATOMIC_RELAXED

tsan/%.weak.so: tsan/%.weak.o $(threads_objects) $(threads_plain)
	$(THREADS_LINK)
