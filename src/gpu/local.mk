src_libruntime_la_SOURCES += \
    src/gpu/gpu.h \
    src/gpu/presence.c src/gpu/presence.h

if HAVE_CUDA
src_libruntime_la_SOURCES += \
    src/gpu/allocations.c src/gpu/allocations.h \
    src/gpu/buffer.c src/gpu/buffer.h \
    src/gpu/captures.c src/gpu/captures.h \
    src/gpu/card.c src/gpu/card.h \
    src/gpu/context.c src/gpu/context.h \
    src/gpu/copy.c src/gpu/copy.h \
    src/gpu/deferred.c src/gpu/deferred.h \
    src/gpu/direct.c \
    src/gpu/driver.c src/gpu/driver.h \
    src/gpu/executor.c src/gpu/executor.h \
    src/gpu/exports.c src/gpu/exports.h \
    src/gpu/gate.c src/gpu/gate.h \
    src/gpu/gpu.c \
    src/gpu/hooks.c src/gpu/hooks.h \
    src/gpu/idle.c src/gpu/idle.h \
    src/gpu/kernel_kind.h \
    src/gpu/kit.c src/gpu/kit.h \
    src/gpu/launch.c src/gpu/launch.h \
    src/gpu/local.c \
    src/gpu/mappings.c src/gpu/mappings.h \
    src/gpu/module.c src/gpu/module.h \
    src/gpu/move.c \
    src/gpu/nvml.c src/gpu/nvml.h \
    src/gpu/observer.c src/gpu/observer.h \
    src/gpu/offer.h \
    src/gpu/peers.c src/gpu/peers.h \
    src/gpu/pinned.c src/gpu/pinned.h \
    src/gpu/probe.c src/gpu/probe.h \
    src/gpu/proof.c src/gpu/proof.h \
    src/gpu/roster.c src/gpu/roster.h \
    src/gpu/routes.h \
    src/gpu/scale.c \
    src/gpu/scan.c \
    src/gpu/slices.c src/gpu/slices.h \
    src/gpu/spread.c \
    src/gpu/state.c src/gpu/state.h \
    src/gpu/streams.c src/gpu/streams.h \
    src/gpu/total.c \
    src/gpu/via_host.c \
    src/gpu/workspace.c src/gpu/workspace.h \
    src/gpu/workspace_route.c
else
src_libruntime_la_SOURCES += src/gpu/absent.c
endif
