EXTRA_DIST += tests/install/cases.sh tests/install/library.sh tests/install/spack.sh
