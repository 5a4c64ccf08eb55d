# The source is always installed, since a module file suits one compiler and one MPI.
dist_pkginclude_HEADERS = fortran/allfold.f90

if HAVE_FORTRAN
nodist_include_HEADERS = fortran/allfold.mod
fortranlibdir = $(libdir)
fortranlib_DATA = fortran/liballfold_fortran.a
CLEANFILES += fortran/allfold.mod fortran/allfold.o fortran/liballfold_fortran.a

fortran/liballfold_fortran.a: fortran/allfold.f90
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cd $(@D) && \
	    $(MPIFORT) $(FCFLAGS) -fPIC -c '$(abs_srcdir)/fortran/allfold.f90' && \
	    touch allfold.mod && rm -f $(@F) && $(AR) rcs $(@F) allfold.o
fortran/allfold.mod: fortran/liballfold_fortran.a ;
endif
