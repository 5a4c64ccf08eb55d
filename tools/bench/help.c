#include "tools/bench/options.h"

#include <stdio.h>

static const char USAGE[] =
    "Usage: mpirun -np N allfold-bench [OPTION]...\n"
    "Times Allfold's collectives beside the MPI's own (the peer) and a plain copy. They take\n"
    "turns on the same buffers; a time is the median, over calls, of the slowest rank's.\n"
    "\n"
    "  --collective LIST      allreduce, reduce (to rank 0), reduce-scatter, scan, exscan,\n"
    "                         reduce-scatter-block, reduce-local (allreduce); or from allfold.h,\n"
    "                         with Allfold's own MPI_Allreduce as the peer: api, api-average,\n"
    "                         api-weighted. Only these take half, bfloat16 and fp8. Without an\n"
    "                         operator: barrier, bcast (from rank 0), allgather, allgatherv (odd\n"
    "                         ranks give half as much); and alltoall, for --mode pass-through\n"
    "  --memory KIND          host, or on a GPU: gpu (cudaMalloc), pool (cudaMallocAsync),\n"
    "                         vmm (cuMemCreate), managed (cudaMallocManaged) (host)\n"
    "  --mode LIST            what to time: see below (collective)\n"
    "  --sizes LIST           bytes of a rank's input, such as 8,4K,1M, or FIRST:LAST[:FACTOR]\n"
    "                         (factor 4); rounded down to whole elements or blocks, at least one\n"
    "  --type LIST            element types (float)\n"
    "  --op LIST              operators (SUM); pairs that MPI forbids are left out\n"
    "  --in-place[=LIST]      pass MPI_IN_PLACE: no, yes, or all for both (no)\n"
    "  --contestants LIST     allfold, peer, baseline, nccl, nccl-window (all)\n"
    "  --peer-up-to SIZE      leave the peer out above this size\n"
    "  --peer auto|direct|staged\n"
    "                         give the peer GPU buffers, or copy them to the host and back\n"
    "                         around it (auto: direct if the MPI says that it is CUDA-aware,\n"
    "                         but for reduce-scatter, scans, reduce-local, and blocks in place)\n"
    "  --time SECONDS         for each row and contestant (0.2)\n"
    "  --late SECONDS         how late the late ranks are (100us)\n"
    "  --min-calls N          at least this many timed calls, however slow (3)\n"
    "  --max-calls N          at most this many, however fast (4000)\n"
    "  --seed N               for the random inputs (1)\n"
    "  --csv                  print CSV, with more columns; later versions may add others\n"
    "  --plot FILE            also draw time over size, as SVG; needs gnuplot\n"
    "  --tune[=SECONDS]       in place of all that, print export lines for the settings that\n"
    "                         beat the defaults here; with --memory gpu, the GPU's too (45)\n"
    "  --check-machine[=SECONDS]\n"
    "                         or check and time every route that this job can take, on the host\n"
    "                         and on any GPUs, and print a summary for a bug report (60)\n"
    "  --help, --version\n"
    "\n"
    "A LIST is separated by commas; a list of names can be 'all'.\n"
    "\n"
    "Modes, with their default sizes:\n"
    "  collective    the call alone; on the GPU, back to back (8:64M; GPU 16:256M). The baseline\n"
    "                is a copy: by all ranks at once on the host, by one rank on the GPU\n"
    "  step          each rank rewrites its input and waits for that, then calls (4K). The\n"
    "                baseline is the step without the call\n"
    "  fresh         buffers are allocated for each call and freed after it (4K,1M,16M); the\n"
    "                rows fresh-cycle include allocating, filling and freeing\n"
    "  short-run     the first 1,000 calls on a new communicator, in total (8); the row\n"
    "                short-run-first holds the very first calls of the process\n"
    "  communicator  duplicate a communicator, call once, free it (8)\n"
    "  user-op       as collective, with the operator inside a user-defined one (8:8M; GPU "
    "16:16M)\n"
    "  pass-through  an allreduce on an intercommunicator, which Allfold hands to the MPI (8; "
    "host\n"
    "                only, 2 ranks or more). With --collective alltoall, a call that it only\n"
    "                watches, on MPI_COMM_SELF\n";

static const char LATE_MODES[] =
    "\n"
    "All ranks start each call at one instant, so a broadcast lasts until the last rank has the\n"
    "data. In these modes some come late to it (8:8M; GPU 16:16M). The rows MODE-late have the\n"
    "time that those spend in the call, and the others:\n"
    "  late-root       from the root's coming until all ranks have returned\n"
    "  late-receivers  the time that the root spends in the call\n";

static const char REQUEST_MODES[] =
    "\n"
    "The baseline of these is Allfold's blocking call. On the GPU the peer's is staged, and "
    "blocks\n"
    "  nonblocking   a start and its wait (8:8M; GPU 16:64M)\n"
    "  persistent    the same with a persistent request\n"
    "  overlap       the time in a nonblocking start and its wait, with work between them for\n"
    "                twice as long as the call takes (1M,16M; GPU 256M too)\n";

static const char LOOP_MODES[] =
    "\n"
    "These time a step of a solver's loop on the GPU: a kernel writes the input from the last\n"
    "result, then a float sum (16,4K,64K,1M,16M,256M). The peers are NCCL on the same buffers and\n"
    "in symmetric windows, if libnccl.so.2 can be loaded. The baseline is the kernel alone\n"
    "  blocking      a wait and MPI_Allreduce; NCCL's call and a wait\n"
    "  stream        allfold_allreduce_enqueue, with no wait between steps\n"
    "  graph         the same, replayed from a CUDA graph\n"
    "  kernel        allfold::allreduce inside the kernel, in a graph (16,4K; at most 64K)\n";

void options_print_help(void)
{
    fputs(USAGE, stdout);
    fputs(LATE_MODES, stdout);
    fputs(REQUEST_MODES, stdout);
    fputs(LOOP_MODES, stdout);
    words_list("Types", element_type_name);
    words_list("Operators", element_op_name);
    puts("\n\nExit status: 0; 1 after a wrong result or another failure; 2 for a bad option.");
}
