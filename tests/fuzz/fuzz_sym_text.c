/* Lines of requests, whose JSON answers must be JSON, and names for the respelling that follows demangling. */
#include <jansson.h>
#include <stdlib.h>

#include "symbolizer/demangle.h"
#include "symbolizer/sym_printer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(SymPrinter) printer = sym_printer_new(NULL, &(SymPrintOptions){.style = SYM_STYLE_JSON});
    g_autoptr(GString) out = g_string_new(NULL);
    const char *text = (const char *)data;
    size_t length = size;
    for (SymRequest request; sym_request_next(&request, &text, &length, size % 4);) {
        sym_printer_append_request(printer, &request, g_string_truncate(out, 0));
        json_t *answer = json_loadb(out->str, out->len, 0, NULL);
        if (!answer)
            abort();
        json_decref(answer);
    }

    /* An identifier may hold any text, so this reaches the respelling with it. */
    g_autofree char *identifier = g_strndup(size ? (const char *)data : "", size);
    g_autofree char *name = g_strdup_printf("_Z%zu{lambda%sv", strlen(identifier) + strlen("{lambda"), identifier);
    demangle(name, 4096, out);
    return 0;
}
