#include "base/elf_image.h"

#include <unistd.h>

#include "base/elf_identity.h"

static int compare_segments(gconstpointer a, gconstpointer b)
{
    const ElfSegment *left = a, *right = b;
    return (left->vaddr > right->vaddr) - (left->vaddr < right->vaddr);
}

static ElfImage *image_from_elf(Elf *elf, int fd, GError **error)
{
    GElf_Ehdr header;
    gelf_getehdr(elf, &header);
    g_autoptr(ElfImage) image = g_new0(ElfImage, 1);
    image->machine = header.e_machine;
    image->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    image->segments = g_array_new(FALSE, FALSE, sizeof(ElfSegment));

    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
        ElfSegment segment = {.offset = load.p_offset, .vaddr = load.p_vaddr, .size = load.p_memsz};
        if (load.p_type == PT_LOAD && (load.p_flags & PF_X))
            g_array_append_val(image->segments, segment);
    }
    g_array_sort(image->segments, compare_segments);
    return elf_identity(elf, fd, &image->id, &image->id_is_derived, error) ? g_steal_pointer(&image) : NULL;
}

ElfImage *elf_image_from_fd(int fd, GError **error)
{
    g_autoptr(Elf) elf = elf_file_from_fd(fd, error);
    return elf ? image_from_elf(elf, fd, error) : NULL;
}

ElfImage *elf_image_from_path(const char *path, GError **error)
{
    int fd = elf_file_open_path(path, error);
    if (fd < 0)
        return NULL;
    ElfImage *image = elf_image_from_fd(fd, error);
    close(fd);
    if (!image)
        g_prefix_error(error, "%s: ", path);
    return image;
}

void elf_image_free(ElfImage *image)
{
    if (!image)
        return;
    g_array_unref(image->segments);
    g_free(image);
}

const ElfSegment *elf_image_segment_at_offset(const ElfImage *image, uint64_t offset)
{
    for (guint i = 0; i < image->segments->len; i++) {
        const ElfSegment *segment = &g_array_index(image->segments, ElfSegment, i);
        if (offset - segment->offset < segment->size)
            return segment;
    }
    return NULL;
}

bool elf_image_offset_of(const ElfImage *image, uint64_t address, uint64_t *offset)
{
    for (guint i = 0; i < image->segments->len; i++) {
        const ElfSegment *segment = &g_array_index(image->segments, ElfSegment, i);
        *offset = address - segment->vaddr + segment->offset;
        if (address - segment->vaddr < segment->size)
            return true;
    }
    return false;
}
