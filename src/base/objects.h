/* The program and the libraries that it has loaded, and their tables of imports. */
#ifndef ALLFOLD_BASE_OBJECTS_H
#define ALLFOLD_BASE_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* A place that the loader fills with the address of another object's symbol. */
struct import {
    const struct dl_phdr_info *object;
    const char *name;
    const ElfW(Sym) * symbol;
    unsigned relocation;
    bool is_for_calls; /* the program cannot read it as a pointer */
    void **slot;
};

/* `wanted` runs under the loader's lock, and may only read. `act` gets each such object while it is
 * held open, in the order of loading. */
void objects_visit(bool (*wanted)(const struct dl_phdr_info *object),
                   void (*act)(const struct dl_phdr_info *object));

/* How many have ever been loaded. */
unsigned long long objects_loaded(void);

/* The file that holds an address, or NULL; and a handle for it, which is to be closed. */
const char *object_file(const void *address);
void *object_open(const void *address);

/* False for the stub that stands for a function in a program that takes its address. */
bool object_defines(const void *function);

/* The rest only read the object's own tables, and take no lock. */

/* "" if it has none. */
const char *object_soname(const struct dl_phdr_info *object);

/* The names of the libraries that it links, and then NULL. */
const char *object_need(const struct dl_phdr_info *object, int index);

bool object_holds(const struct dl_phdr_info *object, const void *address);

/* Of its first segment, and of its last. */
uintptr_t object_start(const struct dl_phdr_info *object);
uintptr_t object_end(const struct dl_phdr_info *object);

/* What it exports under that name, or NULL. */
void *object_export(const struct dl_phdr_info *object, const char *name);

/* Objects that are loaded from now on do not find that export of it. */
void object_withdraw(const struct dl_phdr_info *object, const char *name);

/* False if it neither imports nor exports any of some names, which are given both by a test and by
 * their hashes. A large C++ library has 100,000 imports, and to visit those takes milliseconds. */
bool object_may_name(const struct dl_phdr_info *object, bool (*is_wanted)(const char *name),
                     const uint32_t *hashes, size_t count);
uint32_t object_hash(const char *name);

/* Stops at the first import for which `visit` returns true, and returns whether there was one. A
 * library's calls of its own exports are imports too, unless the linker has bound them. */
bool object_visit_imports(const struct dl_phdr_info *object,
                          bool (*visit)(const struct import *import, void *argument),
                          void *argument);
void *import_value(const struct import *import);
/* Not while another thread is still loading the object. */
bool import_store(const struct import *import, void *address);

#endif
