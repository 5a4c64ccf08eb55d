#include "src/base/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Phdr) *
    segment_of(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t holding)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (holding == 0 || holding - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

static const ElfW(Dyn) * next_entry(const ElfW(Dyn) * entry, ElfW(Sxword) tag)
{
    while (entry != NULL && entry->d_tag != tag)
        entry = entry->d_tag != DT_NULL ? entry + 1 : NULL;
    return entry;
}

static const ElfW(Dyn) * first_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *dynamic = segment_of(object, PT_DYNAMIC, 0);
    return dynamic != NULL
               ? next_entry((const ElfW(Dyn) *)(object->dlpi_addr + dynamic->p_vaddr), tag)
               : NULL;
}

/* The loader turns offsets into addresses only where it can write. Their size does not tell
 * which they are: gVisor's vDSO is linked at the top of the address space. */
static const void *table_of(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = first_entry(object, tag);
    if (entry == NULL)
        return NULL;
    uintptr_t at = entry->d_un.d_ptr;
    return (const void *)(segment_of(object, PT_LOAD, at) != NULL ? at : object->dlpi_addr + at);
}

static const char *text_of(const struct dl_phdr_info *object, const ElfW(Dyn) * entry)
{
    return entry != NULL ? (const char *)table_of(object, DT_STRTAB) + entry->d_un.d_val : NULL;
}

const char *object_soname(const struct dl_phdr_info *object)
{
    const char *soname = text_of(object, first_entry(object, DT_SONAME));
    return soname != NULL ? soname : "";
}

const char *object_need(const struct dl_phdr_info *object, int index)
{
    const ElfW(Dyn) *entry = first_entry(object, DT_NEEDED);
    for (; entry != NULL && index > 0; index--)
        entry = next_entry(entry + 1, DT_NEEDED);
    return text_of(object, entry);
}

uint32_t object_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name != '\0'; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

/* The symbols ahead of `unhashed` are undefined or local. Each of the rest has a word behind the
 * buckets: its hash, with a lowest bit that ends a chain. */
struct gnu_hash {
    uint32_t bucket_count, unhashed, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

/* The first symbol with that hash, or 0. `end` is set behind the last. */
static size_t find_hash(const struct gnu_hash *table, uint32_t hash, size_t *end)
{
    enum { BITS = sizeof(table->filter[0]) * CHAR_BIT };
    const ElfW(Addr) bits = table->filter[hash / BITS & (table->filter_words - 1)];
    if ((bits >> hash % BITS & bits >> (hash >> table->filter_shift) % BITS & 1) == 0)
        return 0;
    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    size_t first = 0;
    for (size_t i = buckets[hash % table->bucket_count]; i != 0; i++) {
        const uint32_t word = buckets[table->bucket_count + i - table->unhashed];
        if ((word | 1) == (hash | 1)) {
            first = first != 0 ? first : i;
            *end = i + 1;
        }
        if ((word & 1) != 0)
            break;
    }
    return first;
}

bool object_may_name(const struct dl_phdr_info *object, bool (*is_wanted)(const char *name),
                     const uint32_t *hashes, size_t count)
{
    const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
    /* A table with nothing in it does not tell how many symbols there are. */
    if (table == NULL || table->unhashed <= 1)
        return table_of(object, DT_JMPREL) != NULL || table_of(object, DT_RELA) != NULL;
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    for (size_t i = 1; i < table->unhashed; i++)
        if (is_wanted(names + symbols[i].st_name))
            return true;
    for (size_t i = 0; i < count; i++)
        if (find_hash(table, hashes[i], &(size_t){0}) != 0)
            return true;
    return false;
}

static const ElfW(Sym) * symbol_of(const struct dl_phdr_info *object, const char *name)
{
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    const ElfW(Versym) *versions = table_of(object, DT_VERSYM);
    enum { NOT_THE_DEFAULT = 0x8000 };
    const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
    const Elf_Symndx *old_table = table == NULL ? table_of(object, DT_HASH) : NULL;
    size_t end = old_table != NULL ? old_table[1] : 0;
    const size_t first = table != NULL ? find_hash(table, object_hash(name), &end) : 0;
    for (size_t i = first; i < end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0 &&
            (versions == NULL || (versions[i] & NOT_THE_DEFAULT) == 0))
            return &symbols[i];
    return NULL;
}

void *object_export(const struct dl_phdr_info *object, const char *name)
{
    const ElfW(Sym) *symbol = symbol_of(object, name);
    return symbol != NULL ? (void *)(object->dlpi_addr + symbol->st_value) : NULL;
}

bool object_holds(const struct dl_phdr_info *object, const void *address)
{
    return address != NULL && segment_of(object, PT_LOAD, (uintptr_t)address) != NULL;
}

uintptr_t object_start(const struct dl_phdr_info *object)
{
    const ElfW(Phdr) *first = segment_of(object, PT_LOAD, 0);
    return first != NULL ? object->dlpi_addr + first->p_vaddr : 0;
}

uintptr_t object_end(const struct dl_phdr_info *object)
{
    uintptr_t end = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD) /* they ascend */
            end = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz;
    return end;
}

/* Some slots are in ASan's own tables, which it forbids the program to read. */
__attribute__((no_sanitize("address"))) void *import_value(const struct import *import)
{
    return __atomic_load_n(import->slot, __ATOMIC_RELAXED);
}

static bool visit_table(const struct dl_phdr_info *object, ElfW(Sxword) table, ElfW(Sxword) size,
                        bool (*visit)(const struct import *, void *), void *argument)
{
    const ElfW(Rela) *entries = table_of(object, table);
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    size_t count = entries != NULL ? first_entry(object, size)->d_un.d_val / sizeof(*entries) : 0;
    /* The many that are relative come first, and have no symbol. */
    const ElfW(Dyn) *relative = table == DT_RELA ? first_entry(object, DT_RELACOUNT) : NULL;
    for (size_t i = relative != NULL ? relative->d_un.d_val : 0; i < count; i++) {
        uintptr_t slot = object->dlpi_addr + entries[i].r_offset;
        if (ELF64_R_SYM(entries[i].r_info) == 0 || slot % sizeof(void *) != 0)
            continue;
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        if (visit(&(struct import){.object = object,
                                   .name = names + symbol->st_name,
                                   .symbol = symbol,
                                   .relocation = ELF64_R_TYPE(entries[i].r_info),
                                   .is_for_calls = table == DT_JMPREL,
                                   .slot = (void **)slot},
                  argument))
            return true;
    }
    return false;
}

bool object_visit_imports(const struct dl_phdr_info *object,
                          bool (*visit)(const struct import *, void *), void *argument)
{
    return visit_table(object, DT_JMPREL, DT_PLTRELSZ, visit, argument) ||
           visit_table(object, DT_RELA, DT_RELASZ, visit, argument);
}

/* The loader makes the whole pages of PT_GNU_RELRO read-only, once it has filled them. */
static int protection_of(const struct dl_phdr_info *object, uintptr_t word, uintptr_t page_bytes)
{
    if (segment_of(object, PT_GNU_RELRO, word | (page_bytes - 1)) != NULL)
        return PROT_READ;
    const ElfW(Word) flags = segment_of(object, PT_LOAD, word)->p_flags;
    return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) |
           ((flags & PF_X) != 0 ? PROT_EXEC : 0);
}

static bool store(const struct dl_phdr_info *object, void **word, void *value)
{
    const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)word / page_bytes * page_bytes);
    const int protection = protection_of(object, (uintptr_t)word, page_bytes);
    const bool is_read_only = (protection & PROT_WRITE) == 0;
    if (is_read_only && mprotect(page, page_bytes, protection | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (is_read_only)
        (void)mprotect(page, page_bytes, protection);
    return true;
}

bool import_store(const struct import *import, void *address)
{
    return store(import->object, import->slot, address);
}

/* The loader skips a symbol that has no value. */
void object_withdraw(const struct dl_phdr_info *object, const char *name)
{
    (void)store(object, (void **)&symbol_of(object, name)->st_value, NULL);
}

/* Objects are opened between two looks at the list, since dlopen takes the loader's locks in the
 * other order. */
struct search {
    bool (*wanted)(const struct dl_phdr_info *object);
    int skipped;
    int index;
    struct dl_phdr_info object;
    char name[PATH_MAX];
};

static int find_next(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;
    (void)size;
    if (search->index++ < search->skipped || !search->wanted(object))
        return 0;
    search->object = *object;
    (void)snprintf(search->name, sizeof(search->name), "%s", object->dlpi_name);
    return 1;
}

static void *open_loaded(const char *name)
{
    return dlopen(name[0] != '\0' ? name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

/* Opening an object waits until another thread has loaded it. */
void objects_visit(bool (*wanted)(const struct dl_phdr_info *object),
                   void (*act)(const struct dl_phdr_info *object))
{
    struct search search = {.wanted = wanted};
    for (; dl_iterate_phdr(find_next, &search) > 0; search.index = 0) {
        search.skipped = search.index;
        void *handle = open_loaded(search.name);
        const struct link_map *map = NULL;
        if (handle == NULL)
            continue;
        if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 &&
            map->l_addr == search.object.dlpi_addr)
            act(&search.object);
        dlclose(handle);
    }
}

static int note_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

unsigned long long objects_loaded(void)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(note_loads, &loads);
    return loads;
}

const char *object_file(const void *address)
{
    Dl_info info;
    return address != NULL && dladdr(address, &info) != 0 ? info.dli_fname : NULL;
}

bool object_defines(const void *function)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return function != NULL && dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
           symbol != NULL && symbol->st_shndx != SHN_UNDEF &&
           ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* By the loader's own name for it: dladdr gives the program's as it was typed. */
void *object_open(const void *address)
{
    Dl_info info;
    const struct link_map *map = NULL;
    return address != NULL && dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) != 0
               ? open_loaded(map->l_name)
               : NULL;
}
