# With the library's parser of settings, but none of its dependencies.
noinst_LTLIBRARIES += tools/common/libcommon.la
tools_common_libcommon_la_SOURCES = \
    tools/common/ending.c tools/common/ending.h \
    tools/common/words.c tools/common/words.h \
    src/base/message.c src/base/output.c src/config/settings.c src/config/parse.c
tools_common_libcommon_la_CFLAGS = $(LIBRARY_CFLAGS)

bin_PROGRAMS += tools/allfold-run
tools_allfold_run_SOURCES = tools/run.c tools/run.h
tools_allfold_run_CPPFLAGS = $(AM_CPPFLAGS) \
    -DBINDIR_TO_LIBDIR="\"$$(realpath -m --relative-to='$(bindir)' '$(libdir)')\""
tools_allfold_run_LDADD = tools/common/libcommon.la

noinst_LTLIBRARIES += tools/bind/libbind.la
tools_bind_libbind_la_SOURCES = \
    tools/bind/choice.c tools/bind/choice.h \
    tools/bind/launcher.c tools/bind/launcher.h \
    tools/bind/rendezvous.c tools/bind/rendezvous.h \
    tools/bind/sites.c tools/bind/sites.h \
    tools/bind/visible.c tools/bind/visible.h
tools_bind_libbind_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS) $(CUDA_CPPFLAGS)

# allfold-run finds it as it finds the library.
helperexecdir = $(pkglibdir)
helperexec_PROGRAMS = tools/bind/order-gpus
tools_bind_order_gpus_SOURCES = tools/bind/main.c
tools_bind_order_gpus_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
tools_bind_order_gpus_LDADD = tools/bind/libbind.la src/libruntime.la

# The names of calls, types and sizes, which allfold-info shares.
noinst_LTLIBRARIES += tools/bench/libnames.la
tools_bench_libnames_la_SOURCES = tools/bench/collective_kinds.c \
    tools/bench/elements.c tools/bench/elements.h \
    tools/bench/sizes.c tools/bench/sizes.h
tools_bench_libnames_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)

# The description of the build, the machine and the settings, which allfold-bench shares.
noinst_LTLIBRARIES += tools/info/libparts.la
tools_info_libparts_la_SOURCES = tools/info/parts.h \
    tools/info/build.c tools/info/links.c tools/info/settings.c \
    tools/info/machine.c tools/info/machine.h
tools_info_libparts_la_CPPFLAGS = $(tools_allfold_info_CPPFLAGS)

bin_PROGRAMS += tools/allfold-info
tools_allfold_info_SOURCES = tools/info/main.c tools/info/explanation.c \
    tools/info/question.c tools/info/question.h \
    tools/info/route.c tools/info/route.h tools/info/gpu_route.c
tools_allfold_info_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(HWLOC_CFLAGS) $(CUDA_CPPFLAGS)
tools_allfold_info_LDADD = tools/info/libparts.la $(MPI_LIBS) tools/bench/libnames.la \
    tools/bind/libbind.la tools/common/libcommon.la src/libruntime.la -lm

bin_PROGRAMS += tools/allfold-bench
tools_allfold_bench_SOURCES = tools/bench/main.c tools/bench/help.c \
    tools/bench/collective.c tools/bench/collective.h \
    tools/bench/job.c tools/bench/job.h \
    tools/bench/loop.c tools/bench/loop.h \
    tools/bench/machine_check.c tools/bench/machine_check.h \
    tools/bench/machine_row.c tools/bench/machine_row.h \
    tools/bench/machine_site.c tools/bench/machine_site.h \
    tools/bench/machine_ways.c tools/bench/machine_ways.h \
    tools/bench/measure.c tools/bench/measure.h tools/bench/median.h \
    tools/bench/memory.h tools/bench/memory_gpu.c tools/bench/memory_host.c \
    tools/bench/move.c tools/bench/move.h \
    tools/bench/nccl.c tools/bench/nccl.h \
    tools/bench/options.c tools/bench/options.h \
    tools/bench/output.c tools/bench/output.h \
    tools/bench/pattern.c tools/bench/pattern.h \
    tools/bench/peer.c tools/bench/peer.h \
    tools/bench/plot.c tools/bench/plot.h \
    tools/bench/request.c tools/bench/request.h \
    tools/bench/rewrite.h tools/bench/stream.h \
    tools/bench/trial.c tools/bench/trial.h \
    tools/bench/trial_check.c tools/bench/trial_check.h tools/bench/trial_state.h \
    tools/bench/tune.c tools/bench/tune.h \
    tools/bench/tune_knobs.c tools/bench/tune_knobs.h \
    tools/bench/tune_race.c \
    tools/bench/tune_search.c tools/bench/tune_search.h \
    tools/bench/tune_verdict.c tools/bench/tune_verdict.h \
    tools/bench/watchdog.c tools/bench/watchdog.h
tools_allfold_bench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(CUDA_CPPFLAGS)
tools_allfold_bench_LDADD = liballfold.la $(MPI_LIBS) tools/info/libparts.la \
    tools/bench/libnames.la tools/bind/libbind.la tools/common/libcommon.la src/libruntime.la -lm

if HAVE_CUDA
tools_allfold_bench_SOURCES += tools/bench/driver.c tools/bench/driver.h tools/bench/stream_gpu.c
nodist_tools_allfold_bench_SOURCES = tools/bench/rewrite_image.c
CLEANFILES += tools/bench/rewrite_image.c tools/bench/rewrite.fatbin

tools/bench/rewrite.fatbin: tools/bench/rewrite.cu tools/bench/rewrite.h $(DEVICE_CUH) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    $(DEVICE_NVCC) $(KERNEL_ARCH) $(NVCCFLAGS) -fatbin -o $@ $(srcdir)/tools/bench/rewrite.cu

tools/bench/rewrite_image.c: tools/bench/rewrite.fatbin
	$(AM_V_GEN){ echo '_Alignas(16) const unsigned char rewrite_image[] = {' && \
	    od -An -v -tu1 tools/bench/rewrite.fatbin | $(SED) 's/[0-9][0-9]*/&,/g' && echo '};'; } >$@
endif

dist_man_MANS = tools/man/allfold-bench.1 tools/man/allfold-info.1 tools/man/allfold-run.1 \
    tools/man/allfold.7 tools/man/allfold-report.7

EXTRA_DIST += tools/bench/rewrite.cu quickstart
