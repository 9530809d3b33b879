#include "pgo/gains/estimate.h"

/* From here on, Student's t is within 0.2% of the normal distribution. */
enum { MOST_FREEDOM = 1000, BISECTIONS = 50 };

static const double CONFIDENCE = 0.95, ROUNDING = 1e-9;

void spread_add(Spread *spread, double variance, double freedom)
{
    spread->variance += variance;
    spread->doubt += variance * variance / freedom;
}

double spread_freedom(Spread spread)
{
    return spread.doubt > 0 ? spread.variance * spread.variance / spread.doubt : INFINITY;
}

/* P(|T| < t), where angle is atan(t / sqrt(freedom)). For whole degrees of freedom that is a finite sum, which spares
 * us GSL and Rmath, the C libraries that have it: both are under the GPL. */
static double student_probability(double angle, unsigned freedom)
{
    double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;
    for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

double student_critical_value(double freedom)
{
    unsigned whole = (unsigned)fmin(fmax(freedom + ROUNDING, 1), MOST_FREEDOM);
    double low = 0, high = G_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(student_probability(middle, whole) < CONFIDENCE ? &low : &high) = middle;
    }
    return sqrt(whole) * tan(high);
}

double spread_margin(Spread spread, double most_freedom)
{
    return sqrt(spread.variance) * student_critical_value(fmin(spread_freedom(spread), most_freedom));
}

json_t *estimate_to_json(Estimate estimate)
{
    double low = estimate.log_gain - estimate.margin, high = estimate.log_gain + estimate.margin;
    const char *verdict = !estimate_has_interval(estimate) ? "too_little_data"
                          : low > ROUNDING                 ? "faster"
                          : high < -ROUNDING               ? "slower"
                                                           : "unclear";
    return json_pack("{s:o, s:o, s:o, s:s}", "gain", json_real_or_null(expm1(estimate.log_gain)), "low",
                     json_real_or_null(expm1(low)), "high", json_real_or_null(expm1(high)), "verdict", verdict);
}
