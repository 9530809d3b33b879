/* usage: run_tokyo ROWS SEED QUERIES
 * Fills a Tokyo Cabinet table with two indexes, changes some rows, and queries it. */
#include <tctdb.h>

static unsigned long state;

static int below(int limit)
{
    state = state * 6364136223846793005 + 1;
    return (int)(state >> 33) % limit;
}

static void put_row(TCTDB *table, int number)
{
    char key[16];
    TCMAP *row = tcmapnew2(7);
    tcmapprintf(row, "town", "town%d", below(900));
    tcmapprintf(row, "age", "%d", below(5000));
    tcmapprintf(row, "note", "likes tea%d and cake%d", below(40), below(40));
    tctdbput(table, key, snprintf(key, sizeof key, "%d", number), row);
    tcmapdel(row);
}

static int query(TCTDB *table)
{
    char value[32];
    TDBQRY *search = tctdbqrynew(table);
    int by_town = below(2), low = below(by_town ? 900 : 4990);
    snprintf(value, sizeof value, by_town ? "town%d" : "%d %d", low, low + 6);
    tctdbqryaddcond(search, by_town ? "town" : "age", by_town ? TDBQCSTREQ : TDBQCNUMBT, value);
    tctdbqryaddcond(search, "note", TDBQCSTRINC, "tea1");
    tctdbqrysetorder(search, "note", TDBQOSTRASC);
    TCLIST *found = tctdbqrysearch(search);
    int count = tclistnum(found);
    tclistdel(found);
    tctdbqrydel(search);
    return count;
}

int main(int argc, char **argv)
{
    TCTDB *table = tctdbnew();
    char directory[] = "/dev/shm/tokyo-XXXXXX";
    if (argc != 4 || !mkdtemp(directory) || !tctdbopen(table, tcsprintf("%s/table", directory), TDBOWRITER | TDBOCREAT))
        return 1;
    int rows = (int)tcatoi(argv[1]), found = 0;
    state = tcatoi(argv[2]);
    tctdbsetindex(table, "town", TDBITLEXICAL);
    tctdbsetindex(table, "age", TDBITDECIMAL);
    for (int i = 0; i < rows; i++)
        put_row(table, i % 8 ? i : below(i + 1));
    for (int64_t left = tcatoi(argv[3]); left > 0; left--)
        found += query(table);
    printf("%d\n", found);
    tctdbdel(table);
    return !tcremovelink(directory);
}
