/* Why a call takes a slower way than the best: X(name, text, what to change or NULL). Where ranks
 * have different reasons, the later one is reported. */
#ifndef ALLFOLD_PLAN_REASONS_H
#define ALLFOLD_PLAN_REASONS_H

/* clang-format off */
#define REASONS(X) \
    X(GPUS_VIA_HOST, "GPU buffers go through the host", NULL) \
    X(FOLDS_ON_GPUS, "a node folds and spreads on its GPUs", NULL) \
    X(SMALL_REDUCE, "so small that only the root need wait", NULL) \
    X(SMALL_BCAST, "so small that the root need not wait", NULL) \
    X(UNEARNED, "buffers not yet used enough to map them", \
      "if these are many, reuse GPU buffers from call to call") \
    X(OVER_CACHE, "allocations do not fit in ALLFOLD_GPU_CACHE", \
      "raise ALLFOLD_GPU_CACHE, or give the buffers allocations of their own") \
    X(UNSEEN, "Allfold does not see the program's frees", \
      "preload Allfold, ahead of any other library that wraps dlsym") \
    X(NO_HANDLE, "pool, managed or unshareable VMM memory: no IPC handle", \
      "take the buffers from cudaMalloc, so that peers can map them") \
    X(NOT_IDLE, "set-up would wait for the program's kernels", \
      "if these are many, make the first calls while no kernel runs") \
    X(GPU_FULL, "the program's kernels fill a GPU", \
      "let kernels that run during a call leave a multiprocessor free") \
    X(BUSY, "another thread has a rank's GPU workspace", \
      "take the buffers from cudaMalloc, so that peers can map them") \
    X(NO_WORKSPACE, "a rank could not allocate a GPU workspace", \
      "leave a tenth of the GPU's memory free") \
    X(COPY_FAILED, "a rank could not copy to its GPU workspace", \
      "look for an earlier CUDA error, as with compute-sanitizer") \
    X(OVERRUN, "a buffer ends beyond its allocation", \
      "check the count, and keep each buffer within one allocation") \
    X(MIXED, "host and GPU buffers, or two contexts, in one call", \
      "pass GPU buffers on all ranks, each rank's from one context") \
    X(SCATTERED_BLOCKS, "a rank's blocks have gaps, or are out of order", \
      "let each block follow the last") \
    X(OTHER_CONTEXT, "the stream belongs to another context than the buffers", \
      "pass a stream of the buffers' GPU") \
    X(NO_KERNEL, "no kernel serves this type and number of ranks", \
      "use reals and integers of up to 64 bits, or fewer ranks on a node") \
    X(LINK_TEST_FAILED, "a rank could not test a link between GPUs", \
      "leave some GPU memory free") \
    X(EXPORT_FAILED, "a rank could not export an IPC handle", \
      "check that CUDA IPC works here, and that GPU memory is free") \
    X(OPEN_FAILED, "a rank could not open a peer's IPC handle", \
      "let the ranks see each other's GPUs, in one container") \
    X(NO_CHANNEL, "a rank could not allocate a channel", "leave some GPU memory free") \
    X(MANY_CHANNELS, "a rank has no channel left", \
      "destroy the graphs, handles and communicators that are no longer used") \
    X(GRAPH_REFUSES, "the graph takes no user object", "capture the call in the outermost graph") \
    X(TAKES_TURNS, "ranks take turns on a GPU", "run them under MPS, or give each a GPU") \
    X(SHARED_UNOBSERVED, "Allfold cannot watch the kernels of a rank that shares a GPU", \
      "start under allfold-run and use the primary context, or give each rank a GPU") \
    X(LOAD_NO_ROOM, "a rank had no room for a kernel", "leave some GPU memory free") \
    X(LOAD_FAILED, "a rank could not load the kernel module", \
      "build for this card (--with-cuda-arch), or update the driver") \
    X(NOT_PINNED, "a rank could not pin memory for the checks", \
      "free some host memory, or unset ALLFOLD_CHECK") \
    X(NO_STREAM, "a rank could not create a CUDA stream", \
      "leave some GPU memory free, and look for an earlier CUDA error") \
    X(OLD_DRIVER, "the driver is older than CUDA 12.5", \
      "update it; or ALLFOLD_ROUTE=gpu-direct, if no kernel waits for a call") \
    X(BAD_OFFER, "a rank's offer in shared memory is damaged", \
      "look for stray writes to host memory, as with AddressSanitizer") \
    X(SLOW_LINK, "a link between GPUs is slower than the host", \
      "run on GPUs that are linked to each other: see nvidia-smi topo -m") \
    X(FAR_LINK, "no known NVLink or PCI switch joins two GPUs", \
      "let the ranks see each other's GPUs, or trust PCIe with ALLFOLD_GPU_PEER_LEVEL=any") \
    X(MANY_PEERS, "a GPU would need too many peers", \
      "use fewer GPUs of a node in one communicator") \
    X(OPEN_REFUSED, "a rank may not use a peer's GPU", \
      "give each rank all GPUs of its node: in Slurm, --gpus-per-node") \
    X(NO_PEER_ACCESS, "two GPUs have no peer access", \
      "run on GPUs that are linked to each other: see nvidia-smi topo -m") \
    X(GARBAGE, "a link between GPUs corrupted a test pattern", \
      "have the machine's peer access checked: PCIe ACS and the IOMMU") \
    X(REPRODUCIBLE, "ALLFOLD_REPRODUCIBLE asks for rank order", \
      "unset it, if the last bits may depend on the ranks' placement") \
    X(NO_COMMUNICATOR, "the leaders have no communicator of their own", \
      "free unused communicators; under Open MPI, avoid MPI_Comm_idup and MPI_THREAD_MULTIPLE") \
    X(ENGINE_BUFFERS, "a rank's buffers do not suit the GPU engine", \
      "pass aligned buffers from cudaMalloc on all ranks, always on the same GPUs") \
    X(ENGINE_LACKS_FOLD, "the GPU engine lacks this reduction", \
      "use MPI_Allreduce, and sums of 32- or 64-bit numbers") \
    X(ENGINE_CANNOT_CHECK, "NCCL cannot check a call on a stream", "unset ALLFOLD_CHECK") \
    X(MPI_TAKES_NO_GPUS, "the MPI takes no GPU buffers", \
      "turn its CUDA support on, or unset ALLFOLD_ENGINE") \
    X(MANY_NCCL, "a rank has too many NCCL communicators", \
      "make GPU calls across nodes on fewer communicators") \
    X(NCCL_FAILED, "NCCL has failed to start", "see why with NCCL_DEBUG=WARN") \
    X(NO_NCCL, "a rank could not load NCCL", "put libnccl.so.2 in LD_LIBRARY_PATH on all nodes") \
    X(SCALED, "weights apply in rank order across nodes too", \
      "scale the inputs first, and take a plain sum") \
    X(NOT_FOR_MPI, "it would go to MPI, which lacks this fold", \
      "unset ALLFOLD_DISABLE, ALLFOLD_ROUTE and ALLFOLD_ACROSS_NODES") \
    X(NO_STAGING, "a rank's staging area is busy or cannot grow", \
      "make large calls from one thread at a time, or free memory") \
    X(NO_MAILBOX, "no shared memory is left for this communicator", \
      "free the communicators that are no longer used") \
    X(NO_ARENA, "the ranks have no shared memory", \
      "run a node's ranks as one user in one network namespace, and unset ALLFOLD_SHARED_MEMORY") \
    X(ASKED, "ALLFOLD_ROUTE asks for it", "unset ALLFOLD_ROUTE") \
    X(UNKNOWN_MEMORY, "a buffer may be GPU memory that this build cannot handle", \
      "for NVIDIA GPUs, build Allfold with CUDA") \
    X(INVALID, "an argument is invalid", \
      "check the count, handles and buffers; to work in place, pass MPI_IN_PLACE") \
    X(USERS_OP, "the operator is user-defined", \
      "use a predefined operator, if one does the same") \
    X(LARGE_ELEMENTS, "the call has a request, and a user's operator on very large elements", \
      "make a blocking call, or count in smaller elements") \
    X(UNLIKE_ELEMENTS, "the ranks' datatypes differ in size", \
      "pass the same count on all ranks") \
    X(NO_ROOM, "a rank has no room for the operands of a user's operator", \
      "use a datatype that spans less memory") \
    X(MUCH_TO_PACK, "a large message, and a rank's datatype has holes", \
      "pass a count of a predefined datatype") \
    X(OTHER_OP, "the operator is not one for this datatype", \
      "use a datatype that the standard allows for the operator") \
    X(OTHER_TYPE, "the datatype is derived, or not one that Allfold folds", \
      "pass a count of a predefined datatype") \
    X(INTERCOMMUNICATOR, "the communicator is an intercommunicator", \
      "reduce on an intracommunicator, as from MPI_Intercomm_merge") \
    X(SEVERAL_JOBS, "the communicator spans several jobs", "start all ranks with one mpirun") \
    X(SESSION, "the communicator comes from an MPI session", \
      "derive the communicator from MPI_COMM_WORLD") \
    X(SEVERAL_NODES, "several nodes, and ALLFOLD_ACROSS_NODES is off", "unset it") \
    X(SHARES_ACROSS_NODES, "several nodes of few ranks, and not every rank wants the result", \
      "try ALLFOLD_ROUTE=nodes, and compare the times") \
    X(SMALL_REDUCE_ACROSS_NODES, "several nodes, and a small MPI_Reduce", NULL) \
    X(ALONE_ON_NODES, "each rank is alone on its node", NULL) \
    X(PREFIX_ACROSS_NODES, "several nodes, and the call is a scan", \
      "if these are many, scan on a communicator within a node") \
    X(USERS_OP_ACROSS_NODES, "several nodes, and the operator is user-defined", \
      "use a predefined operator, if one does the same") \
    X(MOVE_OF_A_PAIR, "two ranks, between which the MPI copies only once", NULL) \
    X(MOVE_ACROSS_NODES, "several nodes: Allfold leaves this collective to the MPI", NULL) \
    X(AFTER_TIMEOUT, "a call on the communicator has timed out", \
      "mend the cause of that timeout, or raise ALLFOLD_TIMEOUT") \
    X(TERMS_ELSEWHERE, "a total's arrays and its result are not all on one GPU", \
      "pass buffers of one GPU") \
    X(MISALIGNED, "a total's array or its result is not aligned to its type", "align it") \
    X(TOTAL_ACROSS_NODES, "the ranks of a total are on several nodes", \
      "use allfold_totals_enqueue, with ALLFOLD_ENGINE=nccl") \
    X(STREAM_ON_HOST, "the buffers are on the host", "pass GPU buffers") \
    X(STREAM_ACROSS_NODES, "the ranks are on several nodes", \
      "set ALLFOLD_ENGINE=nccl, or enqueue on a communicator within a node") \
    X(HANDLE_ACROSS_NODES, "the ranks are on several nodes", \
      "make the handle for a communicator within a node") \
    X(FIRST_CALLS, "a communicator's first nonblocking calls", \
      "if these are many, keep communicators for longer") \
    X(REQUEST_ACROSS_NODES, "several nodes, and the call has a request", \
      "make a blocking call where no work overlaps it") \
    X(MANY_PERSISTENT, "a rank has too many persistent reductions", \
      "free the requests that are no longer used") \
    X(COMPLETIONS_UNSEEN, "another library takes MPI_Wait or its like ahead of Allfold", \
      "put Allfold first, in LD_PRELOAD or on the link line") \
    X(COMPARED, "the MPI's turn under ALLFOLD_COMPARE", NULL) \
    X(NOT_SERVED, "Allfold leaves this collective to the MPI", NULL) \
    X(NOT_STARTED, "Allfold is not running: it starts in MPI_Init", \
      "call MPI_Init or MPI_Init_thread first") \
    X(FAULT_TOLERANCE, "the MPI runs with fault tolerance", \
      "turn that off, unless the program recovers from dead ranks") \
    X(DISABLED, "ALLFOLD_DISABLE is set", "unset it")
/* clang-format on */

#endif
