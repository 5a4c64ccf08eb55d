EXTRA_DIST += tests/python/arrays.py tests/python/cases.sh tests/python/common.py \
    tests/python/gpu_arrays.py tests/python/group.py tests/python/python.sh \
    tests/python/stand_in.py tests/python/training.py
