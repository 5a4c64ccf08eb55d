EXTRA_DIST += tests/model/cases.sh tests/model/check tests/model/flags.pml \
    tests/model/inbox.pml tests/model/meeting.pml tests/model/relay.pml tests/model/run_ahead.pml \
    tests/model/switching.pml tests/model/turns.pml
