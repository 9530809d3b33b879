#include "sampler/code_file.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "wire/counts.h"

struct CodeFile {
    FileKey key;
    char *path;
    int fd;
    ElfImage *image;
};

/* A process chooses the path, so nothing is really opened until it is known to be that regular file. Overlay file
 * systems report other inode numbers than the kernel maps, but a mapping's own link cannot lead far astray. */
static int open_matching(const char *path, const FileKey *key, bool is_mapping_link)
{
    int place = open(path, O_PATH | O_CLOEXEC);
    if (place < 0)
        return -1;
    struct stat status;
    bool matches = fstat(place, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size == key->size &&
                   status.st_mtim.tv_sec == key->modified_s && status.st_mtim.tv_nsec == key->modified_ns &&
                   (is_mapping_link || (uint32_t)status.st_ino == (uint32_t)key->inode);
    int fd = matches ? files_reopen(place) : -1;
    close(place);
    return fd;
}

CodeFile *code_file_open(const FileRecord *record)
{
    CodeFile *file = g_new0(CodeFile, 1);
    file->key = record->key;
    file->path = g_strndup(record->path + record->path_start, PATH_MAX_BYTES - record->path_start);

    g_autofree char *mapping = g_strdup_printf("/proc/%u/map_files/%llx-%llx", record->pid, record->start, record->end);
    g_autofree char *in_its_root = g_strdup_printf("/proc/%u/root%s", record->pid, file->path);
    g_autofree char *program = g_strdup_printf("/proc/%u/exe", record->pid);
    const char *link = file->key.moved == MOVED_FROM_SEGMENT ? program : mapping;
    const char *const places[] = {link, in_its_root, file->path, program};
    file->fd = -1;
    for (size_t i = 0; file->fd < 0 && i < G_N_ELEMENTS(places); i++)
        file->fd = open_matching(places[i], &file->key, places[i] == link);
    if (file->fd >= 0)
        file->image = elf_image_from_fd(file->fd, NULL);
    return file;
}

CodeFile *code_file_open_vdso(void)
{
    CodeFile *file = g_new0(CodeFile, 1);
    file->path = g_strdup("[vdso]");
    file->fd = memfd_create("vdso", MFD_CLOEXEC);
    /* The kernel maps the whole file, which ends with its section headers. */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (header && write(file->fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) > 0)
        file->image = elf_image_from_fd(file->fd, NULL);
    return file;
}

void code_file_free(CodeFile *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    g_clear_pointer(&file->image, elf_image_free);
    g_free(file->path);
    g_free(file);
}

const char *code_file_problem(const CodeFile *file)
{
    if (code_file_was_missed(file))
        return "the file was gone before it could be opened";
    return file->image ? NULL : "the code is in a file that is not ELF";
}

const BuildId *code_file_id(const CodeFile *file)
{
    return &file->image->id;
}

const ElfImage *code_file_image(const CodeFile *file)
{
    return file->image;
}

int code_file_fd(const CodeFile *file)
{
    return file->fd;
}

uint32_t code_file_bias(const CodeFile *file)
{
    const GArray *segments = file->image->segments;
    uint32_t offset = file->key.moved != MOVED_NOT && segments->len ? g_array_index(segments, ElfSegment, 0).offset : 0;
    return file->key.moved == MOVED_FROM_PAGE ? offset - offset % getpagesize() : offset;
}

uint64_t code_file_address(const CodeFile *file, uint32_t offset)
{
    offset += code_file_bias(file);
    const ElfSegment *segment = elf_image_segment_at_offset(file->image, offset);
    return segment ? offset - segment->offset + segment->vaddr : 0;
}

static bool decode_at(const CodeFile *file, CodeBuffer *buffer, uint64_t offset, ZydisDecodedInstruction *instruction)
{
    ZydisDecoder decoder;
    if (file->image->is_64_bit)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (buffer->file != file || offset < buffer->offset ||
        offset + ZYDIS_MAX_INSTRUCTION_LENGTH > buffer->offset + buffer->size) {
        ssize_t size = pread(file->fd, buffer->bytes, sizeof buffer->bytes, (off_t)offset);
        buffer->file = file;
        buffer->offset = offset;
        buffer->size = MAX(size, 0);
    }
    size_t skipped = offset - buffer->offset;
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, NULL, buffer->bytes + skipped, buffer->size - skipped, instruction));
}

unsigned code_file_check_range(const CodeFile *file, CodeBuffer *buffer, uint32_t first, uint32_t last)
{
    first += code_file_bias(file);
    last += code_file_bias(file);
    const ElfSegment *segment = elf_image_segment_at_offset(file->image, first);
    if (!segment || segment != elf_image_segment_at_offset(file->image, last) || last - first >= COUNT_MAX_RANGE_BYTES)
        return 0;
    ZydisDecodedInstruction instruction;
    for (uint64_t at = first; at <= last && decode_at(file, buffer, at, &instruction); at += instruction.length) {
        if (at == last)
            return instruction.length;
        ZydisInstructionCategory kind = instruction.meta.category;
        if (kind == ZYDIS_CATEGORY_UNCOND_BR || kind == ZYDIS_CATEGORY_CALL || kind == ZYDIS_CATEGORY_RET)
            break;
    }
    return 0;
}

const char *code_file_path(const CodeFile *file)
{
    return file->path;
}

const FileKey *code_file_key(const CodeFile *file)
{
    return &file->key;
}

bool code_file_was_missed(const CodeFile *file)
{
    return file->fd < 0;
}
