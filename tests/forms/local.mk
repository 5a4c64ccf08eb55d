EXTRA_DIST += tests/forms/cases.sh tests/forms/clock.c tests/forms/forms.c tests/forms/forms.F90 \
    tests/forms/forms.sh
