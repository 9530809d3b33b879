#include "sampler/code_files.h"

typedef struct {
    CodeFile *file;
    bool used, retired;
} Entry;

struct CodeFiles {
    GHashTable *entries; /* number to Entry */
    unsigned added;
};

static void entry_free(gpointer entry)
{
    code_file_free(((Entry *)entry)->file);
    g_free(entry);
}

CodeFiles *code_files_new(void)
{
    CodeFiles *files = g_new0(CodeFiles, 1);
    files->entries = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
    code_files_add(files, FILE_VDSO, code_file_open_vdso());
    return files;
}

void code_files_free(CodeFiles *files)
{
    if (!files)
        return;
    g_hash_table_unref(files->entries);
    g_free(files);
}

void code_files_add(CodeFiles *files, uint32_t number, CodeFile *file)
{
    Entry entry = {file, .used = true};
    g_hash_table_insert(files->entries, GUINT_TO_POINTER(number), g_memdup2(&entry, sizeof entry));
    files->added++;
}

const CodeFile *code_files_use(CodeFiles *files, uint32_t number)
{
    Entry *entry = g_hash_table_lookup(files->entries, GUINT_TO_POINTER(number));
    if (!entry)
        return NULL;
    entry->used = true;
    return entry->file;
}

unsigned code_files_added(const CodeFiles *files)
{
    return files->added;
}

void code_files_visit(const CodeFiles *files, FileVisitor *visit, void *data)
{
    GHashTableIter iter;
    gpointer number, value;
    for (g_hash_table_iter_init(&iter, files->entries); g_hash_table_iter_next(&iter, &number, &value);) {
        const Entry *entry = value;
        if (!code_file_problem(entry->file))
            visit(GPOINTER_TO_UINT(number), entry->file, data);
    }
}

void code_files_retire(CodeFiles *files, FileVisitor *retired, FileVisitor *closing, void *data)
{
    GHashTableIter iter;
    gpointer number, value;
    for (g_hash_table_iter_init(&iter, files->entries); g_hash_table_iter_next(&iter, &number, &value);) {
        Entry *entry = value;
        if (entry->retired && !entry->used) {
            closing(GPOINTER_TO_UINT(number), entry->file, data);
            g_hash_table_iter_remove(&iter);
            continue;
        }
        if (!entry->used && GPOINTER_TO_UINT(number) != FILE_VDSO) {
            entry->retired = true;
            retired(GPOINTER_TO_UINT(number), entry->file, data);
        }
        entry->used = false;
    }
    files->added = 0;
}
