/* A table as a spreadsheet saves it: its cells, and the numbers in them. */
#pragma once

#include "base/error.h"

typedef struct {
    unsigned line; /* in the file, from 1 */
    char **cells;  /* without the spaces around them; ends with NULL */
    unsigned width;
} SheetRow;

typedef struct {
    char separator;
    GArray *rows; /* SheetRow; those that are empty or comments are left out */
} Sheet;

/* Finds the separator itself. The text is valid UTF-8. */
Sheet *sheet_read(const char *given, GError **error);
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* "" where the row has no such column. */
const char *sheet_cell(const SheetRow *row, int column);

/* Reads a number with that decimal mark and any grouping of thousands. *unit is the word after it, or "". */
bool sheet_number(const char *cell, char decimal_mark, double *value, const char **unit);
/* With either decimal mark. */
bool sheet_is_number(const char *cell);
/* Whether it is what tools write where they have no number, such as NaN or #DIV/0!. */
bool sheet_is_failure(const char *cell);
