#include "pgo/gains/contrast.h"

typedef struct {
    double count[ARMS], sum[ARMS];
} Cell;

typedef struct {
    double weight, weighted_gain;
} Total;

struct Contrast {
    GArray *points, *cells;
    Total total;
};

/* Clusters that ran the same builds. */
typedef struct {
    unsigned clusters;
    double squared_moves;
    double squared_weights, fourth_powers;
} Stratum;

enum { ONLY_BASE = 1 << ARM_BASE, ONLY_BUILD = 1 << ARM_BUILD, BOTH_ARMS = ONLY_BASE | ONLY_BUILD };

static const double NEGLIGIBLE_WEIGHT = 1e-6;

static void cell_add(Cell *cell, const Point *point, int sign)
{
    cell->count[point->arm] += sign;
    cell->sum[point->arm] += sign * point->log_cost;
}

/* The inverse of its difference's variance, up to a factor. */
static double cell_weight(const Cell *cell)
{
    double product = cell->count[ARM_BASE] * cell->count[ARM_BUILD];
    return product > 0 ? product / (cell->count[ARM_BASE] + cell->count[ARM_BUILD]) : 0;
}

static void total_add(Total *total, const Cell *cell, int sign)
{
    double weight = sign * cell_weight(cell);
    if (weight == 0)
        return;
    total->weight += weight;
    total->weighted_gain +=
        weight * (cell->sum[ARM_BASE] / cell->count[ARM_BASE] - cell->sum[ARM_BUILD] / cell->count[ARM_BUILD]);
}

static double total_gain(Total total)
{
    return total.weight > NEGLIGIBLE_WEIGHT ? total.weighted_gain / total.weight : NAN;
}

static int by_cell(const void *left, const void *right)
{
    const Point *a = left, *b = right;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

static int by_cluster(const void *left, const void *right, void *clustering)
{
    uint32_t a = ((const Point *)left)->clusters[GPOINTER_TO_INT(clustering)];
    uint32_t b = ((const Point *)right)->clusters[GPOINTER_TO_INT(clustering)];
    return a != b ? (a > b) - (a < b) : by_cell(left, right);
}

Contrast *contrast_new(GArray *points)
{
    Contrast *contrast = g_new0(Contrast, 1);
    contrast->points = points;
    contrast->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_array_sort(points, by_cell);
    Point *all = (Point *)points->data;
    guint kept = 0;
    for (guint first = 0, end = 0; first < points->len; first = end) {
        Cell cell = {0};
        for (; end < points->len && all[end].cell == all[first].cell; end++)
            cell_add(&cell, &all[end], 1);
        if (cell_weight(&cell) == 0)
            continue;
        for (guint i = first; i < end; i++) {
            all[i].cell_number = contrast->cells->len;
            all[i].weight = cell_weight(&cell) / cell.count[all[i].arm];
            all[kept++] = all[i];
        }
        g_array_append_val(contrast->cells, cell);
        total_add(&contrast->total, &cell, 1);
    }
    for (guint i = 0; i < kept; i++)
        all[i].weight /= contrast->total.weight;
    g_array_set_size(points, kept);
    return contrast;
}

void contrast_free(Contrast *contrast)
{
    if (contrast)
        g_array_unref(contrast->cells);
    g_free(contrast);
}

double contrast_log_gain(const Contrast *contrast)
{
    return total_gain(contrast->total);
}

/* The points are one cluster's, in the order of their cells. */
static void leave_out(const Contrast *contrast, const Point *points, const Point *end, Stratum *strata)
{
    Total rest = contrast->total;
    unsigned arms = 0;
    double weight = 0;
    while (points < end) {
        guint number = points->cell_number;
        Cell cell = g_array_index(contrast->cells, Cell, number);
        total_add(&rest, &cell, -1);
        for (; points < end && points->cell_number == number; points++) {
            cell_add(&cell, points, -1);
            arms |= 1 << points->arm;
            weight += points->weight;
        }
        total_add(&rest, &cell, 1);
    }
    Stratum *stratum = &strata[arms];
    stratum->clusters++;
    stratum->squared_moves += pow(total_gain(rest) - total_gain(contrast->total), 2);
    stratum->squared_weights += pow(weight, 2);
    stratum->fourth_powers += pow(weight, 4);
}

Jackknife contrast_jackknife(Contrast *contrast, Clustering clustering)
{
    g_array_sort_with_data(contrast->points, by_cluster, GINT_TO_POINTER(clustering));
    const Point *points = (const Point *)contrast->points->data;
    Stratum strata[BOTH_ARMS + 1] = {0};
    for (guint first = 0, end = 0; first < contrast->points->len; first = end) {
        while (end < contrast->points->len && points[end].clusters[clustering] == points[first].clusters[clustering])
            end++;
        leave_out(contrast, points + first, points + end, strata);
    }

    Jackknife result = {.in_both = strata[BOTH_ARMS].clusters};
    for (Arm arm = 0; arm < ARMS; arm++)
        result.clusters[arm] = strata[1 << arm].clusters + result.in_both;
    Spread expected = {0};
    for (const Stratum *stratum = strata; stratum <= strata + BOTH_ARMS; stratum++) {
        if (!stratum->clusters)
            continue;
        /* Clusters of unequal weight tell as much as fewer equal ones. */
        double effective = pow(stratum->squared_weights, 2) / stratum->fourth_powers;
        double freedom = fmax(effective - 1, 1), count = stratum->clusters;
        spread_add(&result.spread, stratum->squared_moves * fmax(count - 1, 1) / count, freedom);
        spread_add(&expected, stratum->squared_weights, freedom);
    }
    result.most_freedom = spread_freedom(expected);
    return result;
}
