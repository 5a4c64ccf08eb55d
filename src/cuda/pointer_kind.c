#include "src/cuda/pointer_kind.h"

#include "src/base/objects.h"
#include "src/base/sizes.h"

#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

struct span {
    uintptr_t start;
    uintptr_t end;
};

static struct span static_data;
uintptr_t pointer_heap_start;
atomic_uint drivers_known = LOADED_MUST_ASK;
static _Thread_local struct span stack __attribute__((tls_model("initial-exec")));

static bool holds(struct span span, uintptr_t address)
{
    return address >= span.start && address < span.end;
}

/* The first object is the program. */
static int find_static_data(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            static_data = (struct span){start, start + segment->p_memsz};
    }
    return 1;
}

__attribute__((constructor)) static void survey(void)
{
    pointer_heap_start = (uintptr_t)sbrk(0);
    dl_iterate_phdr(find_static_data, NULL);
}

/* For the main thread the C library would read /proc/self/maps, which takes as long as a thousand
 * calls. The kernel puts AT_RANDOM at the top of that stack, and maps nothing close below it. */
static struct span find_stack(uintptr_t frame)
{
    uintptr_t top = getauxval(AT_RANDOM);
    const struct span main_stack = {top - 64 * MIB, top};
    if (holds(main_stack, frame))
        return main_stack;

    pthread_attr_t attributes;
    void *start = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return (struct span){1, 1};
    pthread_attr_getstack(&attributes, &start, &bytes);
    pthread_attr_destroy(&attributes);
    return (struct span){(uintptr_t)start, (uintptr_t)start + bytes};
}

/* Only the part in use counts: without a stack limit, the rest is open to other mappings. */
static bool is_on_stack(uintptr_t address)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (stack.end == 0)
        stack = find_stack(frame);
    return holds(stack, frame) && holds((struct span){frame, stack.end}, address);
}

bool pointer_is_on_host(const void *address)
{
    uintptr_t at = (uintptr_t)address;
    return is_on_stack(at) || holds(static_data, at) || pointer_is_on_heap(address);
}

static int note_driver(struct dl_phdr_info *object, size_t size, void *drivers)
{
    static const struct {
        const char *name;
        unsigned driver;
    } known[] = {{"libcuda.so", LOADED_CUDA},
                 {"libamdhip64.so", LOADED_OTHER},
                 {"libze_intel_gpu.so", LOADED_OTHER}};
    (void)size;
    for (size_t i = 0; i < LENGTH_OF(known); i++)
        if (strstr(object->dlpi_name, known[i].name) != NULL)
            *(unsigned *)drivers |= known[i].driver;
    return 0;
}

void drivers_note_load(void)
{
    unsigned drivers = 0;
    dl_iterate_phdr(note_driver, &drivers);
    atomic_fetch_or_explicit(&drivers_known, drivers, memory_order_relaxed);
}

void drivers_expect_news(void)
{
    atomic_fetch_and_explicit(&drivers_known, ~LOADED_MUST_ASK, memory_order_relaxed);
}

unsigned drivers_loaded(void)
{
    static _Thread_local unsigned long long loads_before __attribute__((tls_model("initial-exec")));
    if (atomic_load_explicit(&drivers_known, memory_order_relaxed) & LOADED_MUST_ASK) {
        const unsigned long long loads = objects_loaded();
        if (loads != loads_before)
            drivers_note_load();
        loads_before = loads;
    }
    return atomic_load_explicit(&drivers_known, memory_order_relaxed) & ~LOADED_MUST_ASK;
}
