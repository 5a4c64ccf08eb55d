pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/allfold.pc

cmakedir = $(libdir)/cmake/Allfold
cmake_DATA = packaging/AllfoldConfig.cmake packaging/AllfoldConfigVersion.cmake

# A module file is named for its version.
modulefiledir = $(moduledir)/allfold
modulefile_DATA = packaging/$(PACKAGE_VERSION)

# Laid out as in the source tree, so that the links between them hold.
dist_doc_DATA = LICENSE README.md CHANGELOG.md CONTRIBUTING.md
nobase_dist_doc_DATA = \
    $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/docs/,*.md *.svg */*.svg))) \
    examples/cg/exchange.h examples/cg/exchange_graph.cu examples/cg/exchange_mpi.c \
    examples/cg/launch.cuh examples/cg/solver.c examples/cg/vectors.h examples/cg/vectors_cuda.cu \
    examples/cg/vectors_host.c examples/cupy_allreduce.py examples/device/average.cu \
    examples/find_nan.c examples/gradients.cu examples/numpy_allreduce.py examples/pi.f90 \
    examples/torch_allreduce.py examples/train.py examples/weighted_mean.c

EXTRA_DIST += packaging/exports.txt

# Automake leaves folders behind. Only those that bear Allfold's name go, and only if empty.
uninstall-hook: uninstall-python-extras
	@for folder in '$(pkgincludedir)' '$(pkglibdir)' '$(cmakedir)' '$(modulefiledir)' '$(docdir)' \
	    '$(pkgpythondir)'; do \
	    case $$folder in */[aA]llfold) \
	        test ! -d "$(DESTDIR)$$folder" || find "$(DESTDIR)$$folder" -type d -empty -delete;; \
	    esac; \
	done

# distcheck builds with this build's MPI and toolkit.
AM_DISTCHECK_CONFIGURE_FLAGS = MPICC='$(MPICC)' MPIEXEC='$(MPIEXEC)' \
    MPI_CPPFLAGS='$(MPI_CPPFLAGS)' MPI_LIBS='$(MPI_LIBS)'
if HAVE_CUDA
AM_DISTCHECK_CONFIGURE_FLAGS += NVCC='$(NVCC)'
else
AM_DISTCHECK_CONFIGURE_FLAGS += --without-cuda
endif
