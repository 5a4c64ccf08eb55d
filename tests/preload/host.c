/* Links no MPI. Loads modules for themselves alone, as Python does, and calls their functions.
 *
 *   host STEP...      MODULE.so loads one, `close` closes it, and any other word is its function
 *
 * `global`, `lazy` and `deep` change how the next is loaded. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *module = NULL;
    int mode = RTLD_NOW;
    for (int i = 1; i < argc; i++) {
        int (*function)(int, char **) = NULL;
        if (strstr(argv[i], ".so") != NULL) {
            if ((module = dlopen(argv[i], mode)) == NULL)
                return puts(dlerror()), 1;
            mode = RTLD_NOW;
        } else if (strcmp(argv[i], "global") == 0) {
            mode |= RTLD_GLOBAL;
        } else if (strcmp(argv[i], "lazy") == 0) {
            mode = (mode & ~RTLD_NOW) | RTLD_LAZY;
        } else if (strcmp(argv[i], "deep") == 0) {
            mode |= RTLD_DEEPBIND;
        } else if (module != NULL && strcmp(argv[i], "close") == 0) {
            dlclose(module);
        } else {
            *(void **)&function = dlsym(module, argv[i]);
            printf("%s: %d\n", argv[i], function(1, argv));
        }
    }
    return 0;
}
