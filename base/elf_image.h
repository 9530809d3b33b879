/* What a running process shows of an ELF file: its identity and its executable segments. Needs no symbols. */
#pragma once

#include "base/build_id.h"

typedef struct {
    uint64_t offset; /* in the file */
    uint64_t vaddr;  /* ELF virtual address */
    uint64_t size;
} ElfSegment;

typedef struct {
    BuildId id;
    bool id_is_derived; /* the file's own GNU build-id is absent or not unique, so id comes from its content */
    uint16_t machine;   /* EM_* */
    bool is_64_bit;
    GArray *segments; /* ElfSegment: the executable PT_LOADs, by address */
} ElfImage;

/* Each borrows its input. */
ElfImage *elf_image_from_fd(int fd, GError **error);
ElfImage *elf_image_from_path(const char *path, GError **error);
void elf_image_free(ElfImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfImage, elf_image_free)

/* The executable segment that holds a file offset, or NULL. A separate debug file's offsets cannot be trusted. */
const ElfSegment *elf_image_segment_at_offset(const ElfImage *image, uint64_t offset);
/* The file offset of an ELF virtual address; false outside the executable segments. */
bool elf_image_offset_of(const ElfImage *image, uint64_t address, uint64_t *offset);
