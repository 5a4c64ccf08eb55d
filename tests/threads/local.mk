threads_own = tests/threads/call.c tests/threads/call.h tests/threads/main.c \
    tests/threads/transport.c tests/threads/transport.h
EXTRA_DIST += $(threads_own) tests/threads/cases.sh tests/threads/run

# Built only when tests/threads/run asks, since not every compiler has ThreadSanitizer.
threads_files = $(threads_own) $(src_simd_libsimd_la_SOURCES) \
    $(filter-out src/cuda/% src/route/gpu/%,$(src_libruntime_la_SOURCES)) \
    src/route/gpu/absent.c src/cuda/absent.c src/cuda/pointer_kind.c
threads_objects = $(patsubst %.c,tsan/%.o,$(filter %.c,$(threads_files)))
threads_headers = config.h $(filter %.h,$(threads_files) $(src_libruntime_la_SOURCES))
THREADS_COMPILE = $(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(DEFS) -I. $(src_libruntime_la_CPPFLAGS) \
    $(CPPFLAGS) $(filter-out -W%,$(AM_CFLAGS)) -O0 -g -fsanitize=thread -c -o $@ $<
THREADS_LINK = $(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -fsanitize=thread \
    $(LDFLAGS) -no-install -o $@ $(filter-out tsan/$*.o,$^) $(HWLOC_LIBS) $(LIBS) -lm
threads_libraries = tests/support/libreference.la $(filter %.la,$(src_simd_libsimd_la_LIBADD))

tsan/%.o: %.c $(threads_headers)
	$(THREADS_COMPILE)

tsan/ranks: $(threads_objects) $(threads_libraries)
	$(THREADS_LINK)

# The same with one file's release stores relaxed.
tsan/%.weak.o: %.c $(threads_headers)
	$(THREADS_COMPILE) -w -U__ATOMIC_RELEASE -D__ATOMIC_RELEASE=__ATOMIC_RELAXED

tsan/%.weak: tsan/%.weak.o $(threads_objects) $(threads_libraries)
	$(THREADS_LINK)
