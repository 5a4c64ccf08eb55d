noinst_LTLIBRARIES += src/libruntime.la
src_libruntime_la_SOURCES = \
    src/run.c src/run.h \
    src/base/bits128.h \
    src/base/clock.h \
    src/base/deadline.c src/base/deadline.h \
    src/base/collectives.h \
    src/base/debug_info.c src/base/debug_info.h \
    src/base/digest.h \
    src/base/fiber.c src/base/fiber.h \
    src/base/fold.h \
    src/base/message.c src/base/message.h \
    src/base/missing.c src/base/missing.h \
    src/base/objects.c src/base/objects.h \
    src/base/order.h \
    src/base/output.c \
    src/base/process.c src/base/process.h \
    src/base/scaling.h \
    src/base/service.c src/base/service.h \
    src/base/shares.h \
    src/base/sizes.h \
    src/base/spin_lock.h \
    src/base/stack.c src/base/stack.h \
    src/base/status.h \
    src/base/tags.c src/base/tags.h \
    src/base/terms.h \
    src/base/trace.c src/base/trace.h \
    src/base/transport.h \
    src/check/event.c src/check/event.h \
    src/check/search.c src/check/search.h \
    src/config/parse.c src/config/parse.h \
    src/config/settings.c src/config/settings.h \
    src/config/settings_table.h \
    src/plan/call.h \
    src/plan/decide.c src/plan/decide.h \
    src/plan/decision.c src/plan/decision.h \
    src/plan/finding.h \
    src/plan/gpu_plan.c src/plan/gpu_plan.h \
    src/plan/nodes_plan.c src/plan/nodes_plan.h \
    src/plan/placement.c src/plan/placement.h \
    src/plan/plan.c src/plan/plan.h \
    src/plan/reasons.h \
    src/plan/thresholds.h \
    src/report/call_timer.c src/report/call_timer.h \
    src/report/comparison.c src/report/comparison.h \
    src/report/counts.c src/report/counts.h \
    src/report/file.c \
    src/report/json.c \
    src/report/report.c src/report/report.h \
    src/report/rest.c src/report/rest.h \
    src/report/table.c \
    src/route/route.h \
    src/route/host/algorithms.h \
    src/route/host/chain.c \
    src/route/host/exchange.c \
    src/route/host/packed.c src/route/host/packed.h \
    src/route/host/prefix.c \
    src/route/host/route.c src/route/host/route.h \
    src/route/host/serial.c \
    src/route/host/sliced.c \
    src/route/host/move.c src/route/host/small_bcast.c \
    src/route/host/small_reduce.c \
    src/route/host/tree.c \
    src/route/host/whole.c \
    src/route/nodes/engine.c src/route/nodes/engine.h \
    src/route/nodes/enqueued.c \
    src/route/nodes/exchange.c \
    src/route/nodes/leader.c src/route/nodes/leader.h \
    src/route/nodes/mismatch.c \
    src/route/nodes/multinode_team.c src/route/nodes/multinode_team.h \
    src/route/nodes/node_stage.c src/route/nodes/node_stage.h \
    src/route/nodes/on_gpus.c \
    src/route/nodes/route.c src/route/nodes/route.h \
    src/shm/arena.c src/shm/arena.h \
    src/shm/arrival.c src/shm/arrival.h \
    src/shm/call_log.c src/shm/call_log.h \
    src/shm/fd_socket.c src/shm/fd_socket.h \
    src/shm/mailbox.c src/shm/mailbox.h \
    src/shm/meeting.c src/shm/meeting.h \
    src/shm/mismatch.c src/shm/mismatch.h \
    src/shm/partial.h \
    src/shm/relay.c src/shm/relay.h \
    src/shm/ring.h \
    src/shm/run_ahead.c src/shm/run_ahead.h \
    src/shm/runtime.c src/shm/runtime.h \
    src/shm/runtime_topology.c \
    src/shm/staging.c src/shm/staging.h \
    src/shm/tasks.c src/shm/tasks.h \
    src/shm/team.c src/shm/team.h \
    src/shm/wait.c src/shm/wait.h \
    src/shm/whereabouts.c src/shm/whereabouts.h \
    src/topo/cores.c src/topo/cores.h \
    src/topo/gpu_links.c \
    src/topo/gpu_map.c src/topo/gpu_map.h \
    src/topo/gpu_survey.c \
    src/topo/hardware.c src/topo/hardware.h \
    src/topo/topology.c src/topo/topology.h
src_libruntime_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS) $(CUDA_CPPFLAGS)
src_libruntime_la_CFLAGS = $(LIBRARY_CFLAGS)
src_libruntime_la_LIBADD = src/simd/libsimd.la $(HWLOC_LIBS) $(CONTEXT_LIBS)
