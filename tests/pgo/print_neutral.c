/* Prints a format's neutral file, for the tests that give it to the real consumer. */
#include <stdio.h>

#include "pgo/format.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    const ProfileFormat *format = profile_format_parse(argc > 1 ? argv[1] : "", &error);
    if (!format)
        return error_report(error);
    g_autoptr(GBytes) bytes = profile_format_neutral(format);
    return fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), stdout) != g_bytes_get_size(bytes);
}
