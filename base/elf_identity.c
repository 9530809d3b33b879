#include "base/elf_identity.h"

#include <sodium/core.h>
#include <sodium/crypto_generichash.h>
#include <string.h>
#include <unistd.h>

enum { DERIVED_ID_BYTES = 20, NOTE_GO_BUILD_ID = 4, MAX_NOTE_BYTES = 1 << 20, CHUNK_BYTES = 1 << 16 };

typedef struct {
    const char *owner;
    uint32_t type;
    const char *bytes; /* set once found; owned by the Elf */
    size_t size;
} Note;

static bool find_note_in(Elf_Data *data, Note *note)
{
    GElf_Nhdr header;
    size_t name_at, bytes_at;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &bytes_at)) > 0;) {
        const char *notes = data->d_buf;
        if (header.n_type == note->type && header.n_descsz > 0 && header.n_namesz > strlen(note->owner) &&
            memcmp(notes + name_at, note->owner, strlen(note->owner) + 1) == 0) {
            note->bytes = notes + bytes_at;
            note->size = header.n_descsz;
            return true;
        }
    }
    return false;
}

/* Sections come first: a debug file's program headers are stale, and Go's PT_NOTE leaves out the GNU note. */
static bool find_note(Elf *elf, Note *note)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while (elf_file_next_section(elf, &section, &header)) {
        if (header.sh_type == SHT_NOTE && header.sh_size <= MAX_NOTE_BYTES &&
            find_note_in(elf_getdata(section, NULL), note))
            return true;
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Type type = segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
        if (segment.p_type == PT_NOTE && segment.p_filesz <= MAX_NOTE_BYTES &&
            find_note_in(elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, type), note))
            return true;
    }
    return false;
}

bool elf_identity_gnu(Elf *elf, BuildId *id)
{
    Note note = {.owner = "GNU", .type = NT_GNU_BUILD_ID};
    return find_note(elf, &note) && build_id_from_bytes(id, note.bytes, note.size, NULL);
}

bool elf_identity_from_go(const char *text, size_t length, BuildId *id)
{
    /* The go command joins hashes of the inputs and of the output with slashes. */
    if (!memchr(text, '/', length))
        return false;
    *id = (BuildId){.size = DERIVED_ID_BYTES};
    crypto_generichash(id->bytes, id->size, (const uint8_t *)text, length, NULL, 0);
    return true;
}

/* llvm-strip removes BOLT's note, but not the input's sections that BOLT renamed. */
bool elf_identity_is_bolt_output(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = elf_file_next_section(elf, &section, &header));) {
        if (g_str_has_prefix(name, ".bolt.") || strcmp(name, ".note.bolt_info") == 0)
            return true;
    }
    return false;
}

typedef struct {
    crypto_generichash_state hash;
    Elf *elf;
    int fd;
    GElf_Ehdr header;
    GElf_Shdr section_names;
} ContentDigest;

static bool read_chunk(const ContentDigest *digest, uint64_t offset, uint8_t *chunk, size_t size)
{
    if (digest->fd >= 0)
        return pread(digest->fd, chunk, size, (off_t)offset) == (ssize_t)size;
    size_t file_size = 0;
    const char *file = elf_rawfile(digest->elf, &file_size);
    if (!file || offset > file_size || size > file_size - offset)
        return false;
    memcpy(chunk, file + offset, size);
    return true;
}

/* Zeroes what the chunk at offset holds of the file's bytes [begin, begin + length). */
static void blank(uint8_t *chunk, uint64_t offset, size_t size, uint64_t begin, uint64_t length)
{
    uint64_t from = MAX(begin, offset), to = MIN(begin + length, offset + size);
    if (from < to)
        memset(chunk + (from - offset), 0, to - from);
}

/* Leaves out what strip rewrites: the file's headers and section names, which Go puts inside segments, and the trap
 * instructions with which lld and mold fill the gaps between sections and pad a segment. Returns the size without
 * trailing zeros. */
static size_t normalize_chunk(const ContentDigest *digest, uint8_t *chunk, uint64_t offset, size_t size)
{
    const GElf_Ehdr *header = &digest->header;
    blank(chunk, offset, size, 0, header->e_ehsize);
    blank(chunk, offset, size, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize);
    blank(chunk, offset, size, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize);
    blank(chunk, offset, size, digest->section_names.sh_offset, digest->section_names.sh_size);
    uint8_t trap = header->e_machine == EM_AARCH64 ? 0xd4 : 0xcc;
    for (size_t i = 0; i < CHUNK_BYTES; i++) /* GCC vectorizes only a fixed length */
        chunk[i] = chunk[i] == trap ? 0 : chunk[i];
    while (size > 0 && chunk[size - 1] == 0)
        size--;
    return size;
}

static bool digest_range(ContentDigest *digest, uint64_t offset, uint64_t size, uint64_t vaddr)
{
    g_autofree uint8_t *chunk = g_malloc0(CHUNK_BYTES);
    for (uint64_t done = 0; done < size; done += CHUNK_BYTES) {
        size_t length = MIN(size - done, CHUNK_BYTES);
        if (!read_chunk(digest, offset + done, chunk, length))
            return false;
        length = normalize_chunk(digest, chunk, offset + done, length);
        if (length == 0)
            continue;
        uint64_t place[] = {GUINT64_TO_LE(vaddr + done), GUINT64_TO_LE(length)};
        crypto_generichash_update(&digest->hash, (const uint8_t *)place, sizeof place);
        crypto_generichash_update(&digest->hash, chunk, length);
    }
    return true;
}

static bool digest_segments(ContentDigest *digest)
{
    GElf_Phdr segment;
    uint64_t covered = 0; /* skipping overlaps keeps the work within the size of the file */
    for (int i = 0; i < digest->header.e_phnum; i++) {
        if (!gelf_getphdr(digest->elf, i, &segment))
            return false;
        bool is_data = (segment.p_flags & (PF_W | PF_X)) == PF_W;
        if (segment.p_type != PT_LOAD || is_data || segment.p_offset < covered)
            continue;
        if (!digest_range(digest, segment.p_offset, segment.p_filesz, segment.p_vaddr))
            return false;
        covered = segment.p_offset + segment.p_filesz;
    }
    return true;
}

/* Object files and kernel modules have no segments. */
static bool digest_code_sections(ContentDigest *digest)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    uint64_t covered = 0;
    while (elf_file_next_section(digest->elf, &section, &header)) {
        if (!(header.sh_flags & SHF_EXECINSTR) || header.sh_offset < covered)
            continue;
        if (!digest_range(digest, header.sh_offset, header.sh_size, 0))
            return false;
        covered = header.sh_offset + header.sh_size;
    }
    return true;
}

bool elf_identity_fail_unnamed(GError **error)
{
    return error_fail(error, ANNEAL_ERROR_INVALID, "give the binary together with its debug file",
                      "a debug file with no build-id of its own cannot name its binary");
}

static bool identity_from_content(Elf *elf, int fd, BuildId *id, GError **error)
{
    if (elf_file_lacks_code(elf))
        return elf_identity_fail_unnamed(error);
    /* This picks the processor's fastest BLAKE2. */
    if (sodium_init() < 0)
        return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "libsodium could not start");
    ContentDigest digest = {.elf = elf, .fd = fd};
    gelf_getehdr(elf, &digest.header);
    gelf_getshdr(elf_getscn(elf, digest.header.e_shstrndx), &digest.section_names);
    crypto_generichash_init(&digest.hash, NULL, 0, DERIVED_ID_BYTES);
    if (!(digest.header.e_phnum ? digest_segments(&digest) : digest_code_sections(&digest)))
        return error_fail(error, ANNEAL_ERROR_INVALID, "copy the file again", "the ELF file is cut short");
    *id = (BuildId){.size = DERIVED_ID_BYTES};
    crypto_generichash_final(&digest.hash, id->bytes, id->size);
    return true;
}

bool elf_identity(Elf *elf, int fd, BuildId *id, bool *is_derived, GError **error)
{
    bool is_bolt_output = elf_identity_is_bolt_output(elf);
    *is_derived = is_bolt_output || !elf_identity_gnu(elf, id);
    if (!*is_derived)
        return true;
    Note go = {.owner = "Go", .type = NOTE_GO_BUILD_ID};
    if (!is_bolt_output && find_note(elf, &go) && elf_identity_from_go(go.bytes, go.size, id))
        return true;
    return identity_from_content(elf, fd, id, error);
}
