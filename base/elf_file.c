#include "base/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Elf *require_elf(Elf *opened, GError **error)
{
    g_autoptr(Elf) elf = opened;
    GElf_Ehdr header;
    if (elf && elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header))
        return g_steal_pointer(&elf);
    error_set(error, ANNEAL_ERROR_INVALID, "give the linked program or library, or its debug file", "not an ELF file");
    return NULL;
}

Elf *elf_file_from_fd(int fd, GError **error)
{
    elf_version(EV_CURRENT);
    /* Reading, unlike mapping, survives a file that is cut short meanwhile. */
    return require_elf(elf_begin(fd, ELF_C_READ, NULL), error);
}

Elf *elf_file_from_memory(const void *data, size_t size, GError **error)
{
    elf_version(EV_CURRENT);
    return require_elf(elf_memory((char *)data, size), error);
}

int elf_file_open_path(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        int cause = errno;
        error_set(error, cause == EACCES ? ANNEAL_ERROR_DENIED : ANNEAL_ERROR_NOT_FOUND,
                  "check the path and its permissions", "cannot open %s: %s", path, g_strerror(cause));
        return -1;
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    close(fd);
    error_set(error, ANNEAL_ERROR_INVALID, "give the path of an ELF file", "%s is not a regular file", path);
    return -1;
}

const char *elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    *section = elf_nextscn(elf, *section);
    if (!*section || !gelf_getshdr(*section, header))
        return NULL;
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *found; (found = elf_file_next_section(elf, &section, &header));) {
        if (header.sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_lacks_code(Elf *elf)
{
    bool describes_code = false;
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while (elf_file_next_section(elf, &section, &header)) {
        if (!(header.sh_flags & SHF_EXECINSTR) || header.sh_size == 0)
            continue;
        if (header.sh_type != SHT_NOBITS)
            return false;
        describes_code = true;
    }
    return describes_code;
}
