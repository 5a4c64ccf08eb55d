#include "src/plan/path.h"

#define ROUTE_NAME(name, text) text,
#define PATH_DETAIL(name, route, detail) detail,
#define TWIN_DETAIL(name, route, detail) (detail "; GPU buffers are staged on the host"),

const char *path_route_name(enum path path)
{
    static const char *const names[] = {"", ROUTES(ROUTE_NAME)};
    return names[path_route(path)];
}

const char *path_detail(enum path path)
{
    static const char *const details[] = {"", PATHS(PATH_DETAIL) MPI_PATHS(TWIN_DETAIL)};
    return details[path];
}
