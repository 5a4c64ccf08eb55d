device_public_headers = \
    device/allfold/device/accumulator.h \
    device/allfold/device/allreduce.cuh \
    device/allfold/device/classify.cuh \
    device/allfold/device/comm.h \
    device/allfold/device/convert.cuh \
    device/allfold/device/exact_sum.cuh \
    device/allfold/device/group_reduce.cuh \
    device/allfold/device/memory.cuh \
    device/allfold/device/multimem.cuh \
    device/allfold/device/operators.cuh \
    device/allfold/device/pack.cuh \
    device/allfold/device/pointers.cuh \
    device/allfold/device/reduce_copy.cuh \
    device/allfold/device/scan.cuh \
    device/allfold/device/team.cuh \
    device/allfold/device/types.cuh \
    device/allfold/device/unaligned.cuh
device_detail_headers = \
    device/allfold/device/detail/channel.cuh \
    device/allfold/device/detail/exchange.cuh \
    device/allfold/device/detail/finding.cuh \
    device/allfold/device/detail/fold.cuh \
    device/allfold/device/detail/movers.cuh \
    device/allfold/device/detail/order.cuh \
    device/allfold/device/detail/ptx.cuh \
    device/allfold/device/detail/split.cuh \
    device/allfold/device/detail/wordwise.cuh
DEVICE_CUH = $(device_public_headers) $(device_detail_headers)

# The headers need no build, so they are installed with or without CUDA.
deviceincludedir = $(includedir)/allfold/device
devicedetaildir = $(deviceincludedir)/detail
deviceinclude_HEADERS = $(device_public_headers)
devicedetail_HEADERS = $(device_detail_headers)

EXTRA_DIST += device/fold_types.h device/kernel_types.cuh device/kernels.cu device/kernels.h \
    device/stream_kernels.cuh device/total_kernels.cuh

if HAVE_CUDA
DEVICE_NVCC = $(NVCC) -std=c++17 -I$(srcdir) -I$(srcdir)/device \
    $(WERROR:-Werror=-Werror=all-warnings)
DEVICE_RUNTIME_LIBS = -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -lstdc++ -lrt -lm

# The assembler's account of each kernel is kept for the tests; its other messages are shown.
# config.h names the cards. Each toolkit's default compression suits all drivers of its major version.
device/kernels.fatbin: device/kernels.cu device/kernels.h device/fold_types.h \
    device/kernel_types.cuh device/stream_kernels.cuh device/total_kernels.cuh $(DEVICE_CUH) \
    config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) --fatbin --fmad=false --threads 0 \
	    -Xfatbin -compress-all --resource-usage $(KERNEL_ARCH) $(NVCCFLAGS) \
	    -o $@ $(srcdir)/device/kernels.cu 2>device/kernels.usage; status=$$?; \
	    $(SED) '/^ptxas info/d; /bytes stack frame/d' device/kernels.usage >&2; exit $$status
CLEANFILES += device/kernels.fatbin device/kernels.usage

noinst_LTLIBRARIES += device/libkernels.la
device_libkernels_la_SOURCES = device/kernel_image.c
$(device_libkernels_la_OBJECTS): device/kernels.fatbin

# ./quickstart chooses the cards unasked, and an installation may be meant for other machines.
if !FOR_ALL_CARDS
install-data-hook:
	@echo "Allfold's kernels are built only for compute capability $(CUDA_ARCHITECTURES)." \
	    "For all cards, configure with --with-cuda-arch=all."
endif
endif
