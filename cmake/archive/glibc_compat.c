// What Debian 12's C++ runtime calls and glibc 2.34 lacks. scripts/archive links this into the archive's libraries.
// A newer glibc comes first in the loader's order, so there its own functions are used.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

// For std::random_device.
uint32_t arc4random(void) {
    uint32_t value;
    if (TEMP_FAILURE_RETRY(getrandom(&value, sizeof value, 0)) != sizeof value) {
        abort();
    }
    return value;
}

struct Search {
    uintptr_t address;
    struct dl_find_object* result;
};

static int describeIfHolder(struct dl_phdr_info* object, size_t size, void* data) {
    (void)size;
    const struct Search* search = data;
    struct dl_find_object found = {0};
    for (const ElfW(Phdr)* segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) {
            found.dlfo_eh_frame = (void*)start;
        } else if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            found.dlfo_map_start = (void*)start;
            found.dlfo_map_end = (void*)(start + segment->p_memsz);
        }
    }
    if (found.dlfo_map_end == NULL) {
        return 0;
    }
    *search->result = found;
    return 1;
}

// For throwing exceptions. The unwinder reads only the address of the unwind table, so there is no link map.
int _dl_find_object(void* address, struct dl_find_object* result) {
    struct Search search = {(uintptr_t)address, result};
    return dl_iterate_phdr(describeIfHolder, &search) == 1 ? 0 : -1;
}
