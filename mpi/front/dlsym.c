/* The front's own dlsym. The CUDA runtime opens the driver itself and asks for cuGetProcAddress,
 * so nothing else can put the driver's wrappers in its way; and see lookup.h.
 *
 * glibc's dlsym goes by its return address to resolve RTLD_NEXT and RTLD_DEFAULT. So this one jumps
 * there and leaves no frame, which C cannot promise. On other processors there is none: no
 * allocation is seen, and all modules are given the exported functions. */
#include "config.h"
#include "mpi/front/cuda_imports.h"
#include "mpi/front/entries.h"
#include "mpi/front/loader.h"
#include "mpi/front/lookup.h"
#include "src/base/objects.h"
#include "src/cuda/interpose.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#ifdef FRONT_HAS_DLSYM

#ifdef __x86_64__
#define JUMP_TO_CHOICE             \
    "endbr64\n"                    \
    "mov (%rsp), %rdx\n"           \
    "push %rdi\n"                  \
    ".cfi_adjust_cfa_offset 8\n"   \
    "push %rsi\n"                  \
    "push %rsi\n"                  \
    ".cfi_adjust_cfa_offset 16\n"  \
    "call dlsym_choose\n"          \
    "pop %rsi\n"                   \
    "pop %rsi\n"                   \
    "pop %rdi\n"                   \
    ".cfi_adjust_cfa_offset -24\n" \
    "jmp *%rax\n"
#else
#define JUMP_TO_CHOICE             \
    "hint 34\n" /* bti c */        \
    "stp x29, x30, [sp, -32]!\n"   \
    ".cfi_adjust_cfa_offset 32\n"  \
    ".cfi_rel_offset x30, 8\n"     \
    "stp x0, x1, [sp, 16]\n"       \
    "mov x2, x30\n"                \
    "bl dlsym_choose\n"            \
    "mov x16, x0\n"                \
    "ldp x0, x1, [sp, 16]\n"       \
    "ldp x29, x30, [sp], 32\n"     \
    ".cfi_restore x30\n"           \
    ".cfi_adjust_cfa_offset -32\n" \
    "br x16\n"
#endif

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n"
        ".cfi_startproc\n" JUMP_TO_CHOICE ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");

#ifdef HAVE_CUDA
/* The real look-up comes last, so that dlerror tells of it. */
static void *look_up_and_wrap(void *handle, const char *symbol)
{
    if (handle != RTLD_DEFAULT)
        cuda_imports_wrap_for(handle);
    return interpose_symbol(symbol, loader_dlsym(handle, symbol));
}

/* UCX's memory hooks rewrite the code of the functions that they look up. On a wrapper they would
 * miss calls, or fail; UCX then keeps no registration cache, for any memory. */
static bool patches_the_driver(const void *caller)
{
    const char *file = object_file(caller);
    return file != NULL && strstr(file, "/libucm_cuda") != NULL;
}
#endif

/* Sanitizers call dlsym before they are ready, so this touches nothing that they intercept. */
__attribute__((used, visibility("hidden"), no_sanitize("address", "thread", "undefined")))
dlsym_function *
dlsym_choose(const void *handle, const char *symbol, const void *caller);

dlsym_function *dlsym_choose(const void *handle, const char *symbol, const void *caller)
{
    dlsym_function *found = loader_next_dlsym();
    if (entry_is_named_like_mpis(symbol) && lookup_may_end_at_front(handle, symbol, caller))
        return lookup_find;
#ifdef HAVE_CUDA
    bool is_drivers = symbol[0] == 'c' && symbol[1] == 'u' && symbol[2] >= 'A' && symbol[2] <= 'Z';
    if (handle == RTLD_NEXT || (is_drivers && patches_the_driver(caller)))
        return found;
    if (handle != RTLD_DEFAULT)
        return look_up_and_wrap;
    /* Every caller's search begins with the global objects, so what is found there is its too. */
    if (is_drivers && found(RTLD_DEFAULT, symbol) != NULL)
        return look_up_and_wrap;
#endif
    return found;
}

#endif
