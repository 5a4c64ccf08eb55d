/* Prints what look-ups give: by RTLD_NEXT, in a library, of the other hook's name, and of MPI's. */
#include <dlfcn.h>
#include <stdio.h>

static int call(void *function)
{
    return function != NULL ? ((int (*)(void))function)() : 0;
}

int main(void)
{
    void *last = dlopen("./liblast.so", RTLD_LAZY);
    if (last == NULL)
        return 1;
    printf("%d %d %d %d\n", call(dlsym(RTLD_NEXT, "cuLayers")), call(dlsym(last, "cuLayers")),
           dlsym(last, "cuOtherHook") != NULL, call(dlsym(RTLD_DEFAULT, "MPI_Layers")));
    return 0;
}
