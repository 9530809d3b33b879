/* usage: run_lmdb KEYS SEED READS_PER_WRITE
 * Writes, deletes, looks up and scans random keys of an LMDB database in memory. */
#define _GNU_SOURCE
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { TRANSACTIONS = 100, OPERATIONS = 8000, SCAN_LENGTH = 6 };

static unsigned long state, keys, reads_per_write;

static unsigned long below(unsigned long limit)
{
    state = state * 6364136223846793005 + 1;
    return (state >> 33) % limit;
}

static size_t operate(MDB_cursor *cursor)
{
    static char filler[64];
    size_t number = below(keys), seen = 0;
    MDB_val key = {sizeof number, &number}, value = {1 + below(sizeof filler), filler};
    if (below(reads_per_write + 1)) {
        for (int step = 0; step < SCAN_LENGTH && !mdb_cursor_get(cursor, &key, &value, step ? MDB_NEXT : MDB_SET_RANGE);
             step++)
            seen += value.mv_size;
    } else if (below(4)) {
        mdb_cursor_put(cursor, &key, &value, 0);
    } else if (!mdb_cursor_get(cursor, &key, &value, MDB_SET)) {
        mdb_cursor_del(cursor, 0);
    }
    return seen;
}

int main(int argc, char **argv)
{
    MDB_env *store;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("store", 0));
    if (argc != 4 || mdb_env_create(&store) || mdb_env_set_mapsize(store, 64 << 20) ||
        mdb_env_open(store, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC | MDB_WRITEMAP, 0600))
        return 1;
    keys = strtoul(argv[1], NULL, 10);
    state = strtoul(argv[2], NULL, 10);
    reads_per_write = strtoul(argv[3], NULL, 10);
    size_t seen = 0;
    for (int round = 0; round < TRANSACTIONS; round++) {
        MDB_txn *transaction;
        MDB_dbi table;
        MDB_cursor *cursor;
        if (mdb_txn_begin(store, NULL, 0, &transaction) || mdb_dbi_open(transaction, NULL, MDB_INTEGERKEY, &table) ||
            mdb_cursor_open(transaction, table, &cursor))
            return 1;
        for (int i = 0; i < OPERATIONS; i++)
            seen += operate(cursor);
        if (mdb_txn_commit(transaction))
            return 1;
    }
    printf("%zu\n", seen);
    return 0;
}
