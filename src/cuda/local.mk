# This folder and src/route/gpu/.
src_libruntime_la_SOURCES += \
    src/cuda/gpu.h \
    src/cuda/nccl.h \
    src/cuda/pointer_kind.c src/cuda/pointer_kind.h \
    src/route/gpu/route.h

if HAVE_CUDA
src_libruntime_la_SOURCES += \
    src/cuda/buffer.c \
    src/cuda/card.c src/cuda/card.h \
    src/cuda/card_use.c src/cuda/card_use.h \
    src/cuda/channel.c src/cuda/channel.h \
    src/cuda/channel_memory.c src/cuda/channel_memory.h \
    src/cuda/channel_state.h \
    src/cuda/channel_watch.c src/cuda/channel_watch.h \
    src/cuda/context.c src/cuda/context.h \
    src/cuda/copy.c \
    src/cuda/deferred.c src/cuda/deferred.h \
    src/cuda/driver.c src/cuda/driver.h \
    src/cuda/elements.c \
    src/cuda/enqueue.c src/cuda/enqueue.h \
    src/cuda/exports.c src/cuda/exports.h \
    src/cuda/gate.c src/cuda/gate.h \
    src/cuda/hooks.c src/cuda/hooks.h \
    src/cuda/idle.c src/cuda/idle.h \
    src/cuda/kernel_kind.h \
    src/cuda/launch.c src/cuda/launch.h \
    src/cuda/lifecycle.c \
    src/cuda/mappings.c src/cuda/mappings.h \
    src/cuda/module.c src/cuda/module.h \
    src/cuda/nccl.c \
    src/cuda/nvml.c \
    src/cuda/observer.c src/cuda/observer.h \
    src/cuda/start.c \
    src/cuda/state.c src/cuda/state.h \
    src/cuda/replay.c src/cuda/replay.h \
    src/cuda/stream_set.c src/cuda/stream_set.h \
    src/cuda/streams.c src/cuda/streams.h \
    src/cuda/total_launch.h \
    src/cuda/totals.c src/cuda/totals.h \
    src/cuda/vmm.c src/cuda/vmm.h \
    src/cuda/workspace.c src/cuda/workspace.h \
    src/route/gpu/descriptors.c src/route/gpu/descriptors.h \
    src/route/gpu/direct.c \
    src/route/gpu/executor.c src/route/gpu/executor.h \
    src/route/gpu/link_test.c src/route/gpu/link_test.h \
    src/route/gpu/local.c \
    src/route/gpu/offer.c src/route/gpu/offer.h \
    src/route/gpu/peers.c src/route/gpu/peers.h \
    src/route/gpu/route.c \
    src/route/gpu/stream.c \
    src/route/gpu/stream_news.c \
    src/route/gpu/stream_set_up.c src/route/gpu/stream_set_up.h \
    src/route/gpu/team_gpus.c src/route/gpu/team_gpus.h \
    src/route/gpu/via_host.c \
    src/route/gpu/via_workspace.c
else
src_libruntime_la_SOURCES += src/cuda/absent.c src/route/gpu/absent.c
endif
