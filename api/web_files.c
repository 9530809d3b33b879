#include "api/web_files.h"

#include <glib.h>
#include <string.h>

/* The assembler reads the file, since a compiler is slow over a literal of that size. */
#define EMBED(symbol, path)                                                                                            \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" WEB_BUNDLE "/" path "\"\n" #symbol "_end:\n.popsection"); \
    extern const char symbol[], symbol##_end[] /* NOLINT(bugprone-macro-parentheses) */

EMBED(web_page, WEB_PAGE);
EMBED(web_script, "assets/index.js");
EMBED(web_style, "assets/index.css");
EMBED(web_icon, "assets/icon.svg");
EMBED(web_font, "assets/inter-latin-wght-normal.woff2");
EMBED(web_licences, "assets/licences.txt");

static const WebFile files[] = {
    {WEB_PAGE, "text/html; charset=utf-8", web_page, web_page_end},
    {"index.js", "text/javascript; charset=utf-8", web_script, web_script_end},
    {"index.css", "text/css; charset=utf-8", web_style, web_style_end},
    {"icon.svg", "image/svg+xml", web_icon, web_icon_end},
    {"inter-latin-wght-normal.woff2", "font/woff2", web_font, web_font_end},
    {"licences.txt", "text/plain; charset=utf-8", web_licences, web_licences_end},
};

const WebFile *web_file_find(const char *name)
{
    for (const WebFile *file = files; file < files + G_N_ELEMENTS(files); file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}
