/* Benchmark reports, and Prometheus's pages and selectors. The first byte chooses a beginning that gets past the
 * header. */
#include <stdlib.h>
#include <string.h>

#include "pgo/gains/benchmarks.h"
#include "pgo/gains/report.h"
#include "wire/meters.h"

static const char *const frames[][2] = {
    {"", ""},
    {"benchmark,seconds\na,1.5\na,2\n", "\na,3\n"},
    {"Title\n\nrelease;name;Time (ms);unit\n1;a;1.234,5;\n", ""},
    {"ops/s\n", "\n7\n"},
    {"{\"results\": [{\"command\": \"a\", \"exit_codes\": [0], \"times\": [1, ", "2]}]}"},
    {"{\"benchmarks\": [{\"name\": \"a\", \"time_unit\": \"ns\", \"cpu_time\": ", "1}]}"},
    {"# HELP a\na{b=\"c\"} 1\na{", "} 2\n"},
};

static void read_report(const char *text)
{
    g_autoptr(GBytes) file = g_bytes_new(text, strlen(text));
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = report_parse(file, &(ReportOptions){.release = "1"}, &error);
    if (!report == !error)
        abort();
    g_autoptr(json_t) side = report ? json_pack("[O]", json_object_get(report, "benchmarks")) : NULL;
    g_autoptr(json_t) result = report ? benchmarks_compare(side, side) : NULL;
    if (report && (!json_is_real(json_object_get(result, "gain")) || json_double(result, "gain") != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const char *const *frame = frames[data[0] % G_N_ELEMENTS(frames)];
    g_autofree char *middle = g_strndup((const char *)data + 1, size - 1);
    g_autofree char *text = g_strconcat(frame[0], middle, frame[1], NULL);
    read_report(text);
    g_autoptr(MetricSelector) given = metric_selector_parse(middle, NULL);
    g_autoptr(MetricSelector) fixed = metric_selector_parse("a{b!=\"d\"}", NULL);
    metric_selector_sum(given ? given : fixed, text, &(double){0}, NULL);
    return 0;
}
