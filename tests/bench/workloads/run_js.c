/* Runs JavaScript files in Duktape, and prints the value of the last. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static char text[1 << 20];
    duk_context *context = duk_create_heap_default();
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "r");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        size_t size = fread(text, 1, sizeof text, file);
        fclose(file);
        if (duk_peval_lstring(context, text, size) != 0) {
            fprintf(stderr, "%s: %s\n", argv[i], duk_safe_to_string(context, -1));
            return 1;
        }
    }
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return 0;
}
