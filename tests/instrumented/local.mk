EXTRA_DIST += tests/instrumented/common.sh tests/instrumented/coverage tests/instrumented/sanitize

# Each builds the tree again, in a folder of its name, and runs the tests there.
.PHONY: coverage sanitize
coverage sanitize: all
	+@$(srcdir)/tests/instrumented/$@ . '$(ONLY)'
