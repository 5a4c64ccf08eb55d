
# The solver does not link Allfold.
noinst_PROGRAMS += examples/cg/cg
CG_SOURCES_COMMON = examples/cg/solver.c examples/cg/exchange.h examples/cg/vectors.h
examples_cg_cg_SOURCES = $(CG_SOURCES_COMMON) examples/cg/exchange_mpi.c examples/cg/vectors_host.c
examples_cg_cg_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_cg_cg_LDADD = $(MPI_LIBS) -lm

noinst_PROGRAMS += examples/find_nan
examples_find_nan_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_find_nan_LDADD = $(MPI_LIBS)

# These two find <allfold.h> as an installed header.
noinst_PROGRAMS += examples/weighted_mean
examples_weighted_mean_CPPFLAGS = -I$(srcdir)/mpi $(MPI_CPPFLAGS)
examples_weighted_mean_LDFLAGS = -no-install
examples_weighted_mean_LDADD = liballfold.la $(MPI_LIBS) -lm

if HAVE_CUDA
check_PROGRAMS += examples/gradients
examples_gradients_SOURCES =
examples_gradients_LDFLAGS = -no-install
examples_gradients_LDADD = examples/gradients_cuda.o liballfold.la $(MPI_LIBS) \
    $(DEVICE_RUNTIME_LIBS)

examples/gradients_cuda.o: examples/gradients.cu mpi/allfold.h config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(DEVICE_NVCC) $(NVCC_ARCH) $(NVCCFLAGS) -I$(srcdir)/mpi \
	    $(MPI_CPPFLAGS) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
	    -c -o $@ $(srcdir)/examples/gradients.cu

noinst_PROGRAMS += examples/cg/cg-cuda
examples_cg_cg_cuda_SOURCES = $(CG_SOURCES_COMMON) examples/cg/exchange_mpi.c
examples_cg_cg_cuda_CPPFLAGS = $(examples_cg_cg_CPPFLAGS)
examples_cg_cg_cuda_LDADD = examples/cg/vectors_cuda.o $(examples_cg_cg_LDADD) \
    $(DEVICE_RUNTIME_LIBS)

# No product is fused with a sum, as on the host.
CG_NVCC = $(MKDIR_P) $(@D) && $(DEVICE_NVCC) $(NVCC_ARCH) $(NVCCFLAGS) --extended-lambda \
    --fmad=false -c -o $@
CG_CUDA_NEEDS = examples/cg/launch.cuh examples/cg/vectors.h config.h

examples/cg/vectors_cuda.o: examples/cg/vectors_cuda.cu $(CG_CUDA_NEEDS)
	$(AM_V_GEN)$(CG_NVCC) $(srcdir)/examples/cg/vectors_cuda.cu

# This variant does call Allfold.
noinst_PROGRAMS += examples/cg/cg-graph
examples_cg_cg_graph_SOURCES = $(CG_SOURCES_COMMON)
examples_cg_cg_graph_CPPFLAGS = $(examples_cg_cg_CPPFLAGS)
examples_cg_cg_graph_LDFLAGS = -no-install
examples_cg_cg_graph_LDADD = examples/cg/exchange_graph.o examples/cg/vectors_per_thread.o \
    liballfold.la $(examples_cg_cg_LDADD) $(DEVICE_RUNTIME_LIBS)

examples/cg/vectors_per_thread.o: examples/cg/vectors_cuda.cu $(CG_CUDA_NEEDS)
	$(AM_V_GEN)$(CG_NVCC) --default-stream per-thread $(srcdir)/examples/cg/vectors_cuda.cu

examples/cg/exchange_graph.o: examples/cg/exchange_graph.cu examples/cg/exchange.h mpi/allfold.h \
    $(CG_CUDA_NEEDS)
	$(AM_V_GEN)$(CG_NVCC) --default-stream per-thread -I$(srcdir)/mpi $(MPI_CPPFLAGS) \
	    -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX $(srcdir)/examples/cg/exchange_graph.cu
endif

EXTRA_DIST += examples/cg/exchange_graph.cu examples/cg/launch.cuh examples/cg/vectors_cuda.cu \
    examples/cupy_allreduce.py examples/numpy_allreduce.py \
    examples/torch_allreduce.py examples/pi.f90 examples/gradients.cu
include examples/device/local.mk
