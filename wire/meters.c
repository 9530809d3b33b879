#include "wire/meters.h"

#include <math.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_:"

/* Values keep their escapes: a page and a selector write them alike. */
typedef struct {
    const char *key, *value;
    size_t key_length, value_length;
    bool is_negated;
} Label;

struct MetricSelector {
    char *text; /* the labels point into it */
    size_t name_length;
    GArray *labels;
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* These two return where the text goes on, or NULL if it is malformed. */
static const char *read_label(const char *at, Label *label)
{
    *label = (Label){.key = at, .key_length = strspn(at, NAME_CHARACTERS)};
    at = skip_blanks(at + label->key_length);
    label->is_negated = *at == '!';
    at += label->is_negated;
    if (!label->key_length || *at != '=')
        return NULL;
    at = skip_blanks(at + 1);
    if (*at != '"')
        return NULL;
    for (label->value = ++at; *at != '"'; at++) {
        at += *at == '\\';
        if (!*at || *at == '\n')
            return NULL;
    }
    label->value_length = at - label->value;
    return skip_blanks(at + 1);
}

static const char *read_labels(const char *at, GArray *labels)
{
    at = skip_blanks(at);
    if (*at != '{')
        return at;
    for (at = skip_blanks(at + 1); *at != '}'; at = skip_blanks(at + (*at == ','))) {
        Label label;
        at = read_label(at, &label);
        if (!at)
            return NULL;
        g_array_append_val(labels, label);
    }
    return skip_blanks(at + 1);
}

MetricSelector *metric_selector_parse(const char *text, GError **error)
{
    g_autoptr(MetricSelector) selector = g_new(MetricSelector, 1);
    *selector =
        (MetricSelector){g_strdup(text), strspn(text, NAME_CHARACTERS), g_array_new(FALSE, FALSE, sizeof(Label))};
    const char *end = read_labels(selector->text + selector->name_length, selector->labels);
    if (selector->name_length && end && !*end)
        return g_steal_pointer(&selector);
    error_set(error, ANNEAL_ERROR_USAGE, "write it like http_requests_total{code=\"200\"}, with = or != only",
              "'%.300s' is not a metric", text);
    return NULL;
}

void metric_selector_free(MetricSelector *selector)
{
    if (!selector)
        return;
    g_free(selector->text);
    g_array_unref(selector->labels);
    g_free(selector);
}

/* As in PromQL, a label that is absent is empty. */
static bool holds(const Label *condition, const GArray *labels)
{
    Label found = {.value = ""};
    for (guint i = 0; i < labels->len; i++) {
        const Label *label = &g_array_index(labels, Label, i);
        if (label->key_length == condition->key_length && memcmp(label->key, condition->key, label->key_length) == 0)
            found = *label;
    }
    return condition->is_negated != (found.value_length == condition->value_length &&
                                     memcmp(found.value, condition->value, found.value_length) == 0);
}

static bool add_series(const MetricSelector *selector, const char *after_name, double *sum)
{
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(Label));
    const char *number = read_labels(after_name, labels);
    if (!number || !g_ascii_isdigit(*number))
        return false;
    bool is_chosen = true;
    for (guint i = 0; i < selector->labels->len; i++)
        is_chosen &= holds(&g_array_index(selector->labels, Label, i), labels);
    char *end;
    double value = g_ascii_strtod(number, &end);
    *sum += is_chosen ? value : 0;
    return isfinite(*sum) && (!*end || g_ascii_isspace(*end));
}

bool metric_selector_sum(const MetricSelector *selector, const char *page, double *sum, GError **error)
{
    int length = (int)selector->name_length;
    bool is_there = false;
    *sum = 0;
    for (const char *line = page; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        line = skip_blanks(line);
        if (strncmp(line, selector->text, length) != 0 || strspn(line, NAME_CHARACTERS) != selector->name_length)
            continue;
        if (!add_series(selector, line + length, sum))
            return error_fail(error, ANNEAL_ERROR_INVALID, "choose a counter", "a value of %.*s is not a count", length,
                              selector->text);
        is_there = true;
    }
    return is_there || error_fail(error, ANNEAL_ERROR_NOT_FOUND, "give its name as the page has it, with any _total",
                                  "the page has no metric %.*s", length, selector->text);
}
