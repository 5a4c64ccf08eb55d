#include "tests/fake_cuda/graph.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/module.h"
#include "tests/fake_cuda/stream.h"

#include <limits.h>
#include <stdlib.h>

struct CUuserObject_st {
    struct object object;
    CUhostFn destroy;
    void *argument;
    uint64_t programs, graphs; /* references */
};

struct retained {
    struct retained *next;
    CUuserObject object;
};

struct CUgraph_st {
    struct object object;
    bool complete;
    bool is_built;  /* of one kernel, and not captured */
    int references; /* the handle, instances and launches */
    struct work *nodes, **end;
    struct retained *retained;
};

struct CUgraphExec_st {
    struct object object;
    CUgraph graph;
    struct work *last_launch;
};

struct launch_end {
    struct work work;
    CUgraph graph;
};

static uint64_t graphs, user_objects;

uint64_t graph_count(void)
{
    return graphs;
}

uint64_t graph_count_user_objects(void)
{
    return user_objects;
}

static void *run_destructor(void *argument)
{
    CUuserObject object = argument;
    call_back(object->destroy, object->argument);
    call_lock();
    user_objects--;
    call_unlock();
    return NULL;
}

static void destroy_if_unused(CUuserObject object)
{
    if (object->programs == 0 && object->graphs == 0)
        call_in_thread(run_destructor, object);
}

static void require_references(CUuserObject object, unsigned count)
{
    if (count > object->programs)
        die("%u references to a user object are given up, but fewer are held", count);
}

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned int initialRefcount, unsigned int flags)
{
    ENTER(NEEDS_INIT);
    if (!destroy || initialRefcount == 0 || initialRefcount > INT_MAX ||
        flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    CUuserObject object = object_create_unbound(OBJECT_USER, sizeof *object);
    object->destroy = destroy;
    object->argument = ptr;
    object->programs = initialRefcount;
    user_objects++;
    *object_out = object;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned int count)
{
    ENTER(NEEDS_INIT);
    if (!object || count == 0)
        return CUDA_ERROR_INVALID_VALUE;
    require_references(object, count);
    object->programs -= count;
    destroy_if_unused(object);
    return CUDA_SUCCESS;
}

static void require_alive(const struct object *object)
{
    if (object->destroyed)
        die("a graph or an instance was used after it was destroyed");
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned int count,
                                 unsigned int flags)
{
    ENTER(NEEDS_INIT);
    if (!graph || !object || count == 0 || flags > CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_INVALID_VALUE;
    require_alive(&graph->object);
    require_references(object, flags ? count : 0);
    object->programs -= flags ? count : 0;
    object->graphs++;
    struct retained *retained = zeroed(sizeof *retained);
    *retained = (struct retained){graph->retained, object};
    graph->retained = retained;
    return CUDA_SUCCESS;
}

CUgraph graph_create(void)
{
    CUgraph graph = object_create_unbound(OBJECT_GRAPH, sizeof *graph);
    graph->references = 1;
    graph->end = &graph->nodes;
    graphs++;
    return graph;
}

void graph_add(CUgraph graph, struct work *work)
{
    *graph->end = work;
    graph->end = &work->next;
}

bool graph_ends_with(CUgraph graph, struct work *last)
{
    graph->complete = true;
    return work_all_leads_to(graph->nodes, last);
}

static void release(CUgraph graph)
{
    if (--graph->references > 0)
        return;
    for (struct work *node; (node = graph->nodes); work_retire(node))
        graph->nodes = node->next;
    for (struct retained *retained; (retained = graph->retained); free(retained)) {
        graph->retained = retained->next;
        retained->object->graphs--;
        destroy_if_unused(retained->object);
    }
    graphs--;
}

void graph_destroy(CUgraph graph)
{
    graph->object.destroyed = true;
    release(graph);
}

static CUresult check_graph(CUgraph graph)
{
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    require_alive(&graph->object);
    return graph->complete ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned int flags)
{
    ENTER(NEEDS_INIT);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    *phGraph = graph_create();
    (*phGraph)->complete = (*phGraph)->is_built = true;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    (void)dependencies;
    ENTER(NEEDS_CONTEXT);
    if (!hGraph->is_built || hGraph->nodes || numDependencies != 0)
        die("the stand-in builds only graphs of one kernel");
    const CUresult status = module_set_node(&hGraph->nodes, nodeParams);
    *phGraphNode = (CUgraphNode)hGraph->nodes;
    return status;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    ENTER(NEEDS_CONTEXT);
    CUgraph graph = hGraphExec->graph;
    require_alive(&hGraphExec->object);
    require_alive(&graph->object);
    return graph->is_built && hNode == (CUgraphNode)graph->nodes
               ? module_set_node(&graph->nodes, nodeParams)
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER(NEEDS_INIT);
    CUresult status = check_graph(hGraph);
    if (status == CUDA_SUCCESS)
        graph_destroy(hGraph);
    return status;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    CUresult status = check_graph(hGraph);
    if (status != CUDA_SUCCESS)
        return status;
    *phGraphExec = object_create(OBJECT_INSTANCE, sizeof **phGraphExec);
    (*phGraphExec)->graph = hGraph;
    hGraph->references++;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    ENTER(NEEDS_INIT);
    if (!hGraphExec)
        return CUDA_ERROR_INVALID_VALUE;
    require_alive(&hGraphExec->object);
    hGraphExec->object.destroyed = true;
    work_hold(&hGraphExec->last_launch, NULL);
    release(hGraphExec->graph);
    return CUDA_SUCCESS;
}

/* Launches under way keep the graph that they began with. */
CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    ENTER(NEEDS_INIT);
    CUresult status = hGraphExec ? check_graph(hGraph) : CUDA_ERROR_INVALID_VALUE;
    if (status != CUDA_SUCCESS)
        return status;
    require_alive(&hGraphExec->object);
    hGraph->references++;
    release(hGraphExec->graph);
    hGraphExec->graph = hGraph;
    *resultInfo = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
    return CUDA_SUCCESS;
}

static bool end_launch(struct work *work)
{
    release(((struct launch_end *)work)->graph);
    return true;
}

/* The launches of one instance follow each other, on any streams. */
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    ENTER_STREAM(hStream);
    CUresult status = hGraphExec ? capture_forbid(lane.stream) : CUDA_ERROR_INVALID_VALUE;
    if (status != CUDA_SUCCESS)
        return status;
    if (!object_is_alive(&hGraphExec->object))
        die("an instance was launched after it, or its context, was destroyed");
    struct work *start = work_new_marker(sizeof *start, NULL);
    work_follow(start, hGraphExec->last_launch);
    lane_add(lane, start);
    struct launch_end *end = work_new_marker(sizeof *end, end_launch);
    end->graph = hGraphExec->graph;
    end->graph->references++;
    for (struct work *node = end->graph->nodes; node; node = node->next) {
        struct work *copy = node->scratch = work_copy(node);
        work_follow(copy, start);
        for (size_t i = 0; i < node->need_count; i++)
            work_follow(copy, node->needs[i]->scratch);
        work_follow(&end->work, copy);
        work_submit(copy, lane);
    }
    work_hold(&hGraphExec->last_launch, &end->work);
    if (end->graph->is_built) {
        module_note_launch(end->graph->nodes, lane);
        lane_add(lane, &end->work);
    } else {
        lane_add_signal(lane, &end->work);
    }
    return CUDA_SUCCESS;
}
