/* Reads what programs/line_tables.py prints, and prints each line that the sampler would get wrong. */
#include <stdio.h>

#include "sampler/runtimes/python.h"

int main(void)
{
    unsigned checked = 0;
    g_autofree char *text = NULL;
    for (size_t room = 0; getline(&text, &room, stdin) > 0;) {
        char *at = text;
        uint32_t minor = strtoul(at, &at, 10), first_line = strtoul(at, &at, 10), size = strtoul(at, &at, 10);
        g_autofree uint8_t *table = g_malloc(size);
        for (uint32_t i = 0; i < size; i++)
            table[i] = strtoul(at, &at, 10);
        for (uint32_t index = 0; *at == ' '; index++, checked++) {
            uint32_t expected = strtoul(at, &at, 10);
            uint32_t line = (minor == 10 ? python_line_3_10 : python_line)(cursor_new(table, size), first_line, index);
            if (line != expected)
                printf("instruction %u of the code at line %u is on line %u, not %u\n", index, first_line, expected,
                       line);
        }
    }
    return printf("%u checked\n", checked) < 0;
}
