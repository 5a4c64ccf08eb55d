EXTRA_DIST += tests/device/bench.cu tests/device/bench_sum.cuh tests/device/cases.sh \
    tests/device/harness.cuh tests/device/headers_alone.sh tests/device/instructions.cu \
    tests/device/instructions.sh tests/device/misuse.cu tests/device/misuse.sh \
    tests/device/ranks.cuh tests/device/resources.sh tests/device/sanitize.sh \
    tests/device/test_allreduce.cu tests/device/test_exact_sum.cu tests/device/test_stream_kernels.cu \
    tests/device/test_group_reduce.cu tests/device/test_memory.cu tests/device/test_multimem.cu \
    tests/device/test_on_host.cu tests/device/test_reads.cu tests/device/test_reduce_copy.cu

if HAVE_CUDA
check_LTLIBRARIES += tests/device/libtrial.la
tests_device_libtrial_la_SOURCES = tests/device/embedded.c tests/device/embedded.h \
    tests/device/scan_trial.c tests/device/scan_trial.h tests/device/trial.c tests/device/trial.h
tests_device_libtrial_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_device_libtrial_la_LIBADD = tests/support/libgpu.la tests/support/libreference.la

check_PROGRAMS += tests/device/test_kernels
tests_device_test_kernels_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_device_test_kernels_LDADD = tests/device/libtrial.la device/libkernels.la
tests_device_test_kernels_LDFLAGS = -no-install

device_test_programs = tests/device/test_group_reduce tests/device/test_memory \
    tests/device/test_multimem tests/device/test_on_host tests/device/test_reads \
    tests/device/test_reduce_copy tests/device/test_allreduce tests/device/test_stream_kernels \
    tests/device/test_exact_sum
device_test_objects = $(device_test_programs:=.o) tests/device/bench.o
device_test_headers = $(DEVICE_CUH) device/fold_types.h device/kernel_types.cuh device/kernels.h \
    tests/device/bench_sum.cuh tests/device/embedded.h tests/device/harness.cuh \
    tests/device/ranks.cuh \
    tests/device/scan_trial.h tests/device/trial.h tests/support/gpu.h tests/support/reference.h
DEVICE_TEST_LINK = $(AM_V_CCLD)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) $(CFLAGS) \
    $(LDFLAGS) -no-install -o $@ $^ $(DEVICE_RUNTIME_LIBS) $(LIBS)

# Two have no GPU code, one runs on sm_90 and up alone, and one tests nothing that differs by GPU.
device_tests_of_one_arch = %/test_on_host.o %/test_stream_kernels.o %/test_multimem.o %/test_reads.o
DEVICE_TEST_ARCH = $(if $(filter $(device_tests_of_one_arch),$@),-arch=sm_90,$(NVCC_ARCH))

$(device_test_objects): %.o: %.cu $(device_test_headers) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) --extended-lambda $(DEVICE_TEST_ARCH) \
	    $(NVCCFLAGS) -Xcompiler -O1,-ffp-contract=off -c -o $@ $<

$(device_test_programs): %: %.o tests/device/libtrial.la
	$(DEVICE_TEST_LINK)
tests/device/test_stream_kernels: device/libkernels.la

# On demand: make tests/device/bench
tests/device/bench: tests/device/bench.o tests/device/libtrial.la device/libkernels.la
	$(DEVICE_TEST_LINK)

tests/device/instructions.ptx: tests/device/instructions.cu $(device_test_headers)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) -arch=compute_90 --ptx -o $@ $<

check_SCRIPTS += $(device_test_programs) tests/device/instructions.ptx
CLEANFILES += $(device_test_programs) $(device_test_objects) tests/device/bench \
    tests/device/instructions.ptx
endif
