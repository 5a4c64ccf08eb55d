/* glibc's dlsym goes by its return address to resolve RTLD_NEXT and RTLD_DEFAULT. So this one jumps
 * there and leaves no frame, which C cannot promise. On other processors there is none: no
 * allocation is seen, and all modules are given the exported functions. */
#include "mpi/front/dlsym.h"

#include "config.h"
#include "mpi/front/cuda_imports.h"
#include "mpi/front/entries.h"
#include "mpi/front/lookup.h"
#include "src/cuda/interpose.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))

#ifdef __x86_64__
#define OLDEST_VERSION "GLIBC_2.2.5"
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
#define OLDEST_VERSION "GLIBC_2.17"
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

typedef void *dlsym_function(void *handle, const char *symbol);

static _Atomic(dlsym_function *) next;

void *dlsym_unwrapped(void *handle, const char *symbol)
{
    if (atomic_load_explicit(&next, memory_order_relaxed) == NULL && !dlsym_is_interposed())
        return dlsym(handle, symbol);
    return atomic_load_explicit(&next, memory_order_relaxed)(handle, symbol);
}

#ifdef HAVE_CUDA
/* The real look-up comes last, so that dlerror tells of it. */
static void *look_up_and_wrap(void *handle, const char *symbol)
{
    if (handle != RTLD_DEFAULT)
        cuda_imports_wrap_for(handle);
    return interpose_symbol(symbol, dlsym_unwrapped(handle, symbol));
}
#endif

/* Sanitizers call dlsym before they are ready, so this touches nothing that they intercept. */
__attribute__((used, visibility("hidden"), no_sanitize("address", "thread", "undefined")))
dlsym_function *
dlsym_choose(const void *handle, const char *symbol, const void *caller);

dlsym_function *dlsym_choose(const void *handle, const char *symbol, const void *caller)
{
    dlsym_function *found = atomic_load_explicit(&next, memory_order_relaxed);
    if (found == NULL) {
        /* The version leads to glibc's, and that to any other wrapper between it and this one. */
        dlsym_function *own = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_VERSION);
        found = (dlsym_function *)own(RTLD_NEXT, "dlsym");
        atomic_store_explicit(&next, found, memory_order_relaxed);
    }
    if (entry_is_named_like_mpis(symbol) && lookup_may_end_at_front(handle, symbol, caller))
        return lookup_find;
#ifdef HAVE_CUDA
    if (handle != RTLD_DEFAULT)
        return handle != RTLD_NEXT ? look_up_and_wrap : found;
    /* Every caller's search begins with the global objects, so what is found there is its too. */
    bool is_drivers = symbol[0] == 'c' && symbol[1] == 'u' && symbol[2] >= 'A' && symbol[2] <= 'Z';
    if (is_drivers && found(RTLD_DEFAULT, symbol) != NULL)
        return look_up_and_wrap;
#endif
    return found;
}

bool dlsym_is_interposed(void)
{
    (void)dlsym(RTLD_DEFAULT, "dlsym");
    return atomic_load_explicit(&next, memory_order_relaxed) != NULL;
}

#else

void *dlsym_unwrapped(void *handle, const char *symbol)
{
    return dlsym(handle, symbol);
}

bool dlsym_is_interposed(void)
{
    return false;
}

#endif
