EXTRA_DIST += tests/install/cases.sh tests/install/configure.sh tests/install/installed.sh \
    tests/install/library.sh tests/install/project/CMakeLists.txt
