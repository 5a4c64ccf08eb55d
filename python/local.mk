pkgpythondir = $(pythondir)/allfold
dist_pkgpython_DATA = python/allfold/__init__.py python/allfold/_arrays.py \
    python/allfold/_errors.py python/allfold/_library.py python/allfold/_protocols.py \
    python/allfold/py.typed

pkgtorchdir = $(pkgpythondir)/torch
dist_pkgtorch_DATA = python/allfold/torch/__init__.py python/allfold/torch/_bad_values.py \
    python/allfold/torch/_collectives.py python/allfold/torch/_group.py \
    python/allfold/torch/_work.py

EXTRA_DIST += pyproject.toml

# By this link the package finds its own library, also once the prefix has moved.
install-data-local: install-dist_pkgpythonDATA
	ln -sfr '$(DESTDIR)$(libdir)/liballfold.so.0' '$(DESTDIR)$(pkgpythondir)/liballfold.so.0'

.PHONY: uninstall-python-extras
uninstall-python-extras:
	rm -f '$(DESTDIR)$(pkgpythondir)/liballfold.so.0'
	rm -rf '$(DESTDIR)$(pkgpythondir)/__pycache__' '$(DESTDIR)$(pkgtorchdir)/__pycache__'
