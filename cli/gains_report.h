/* Gains, the fleet's ranking and a name's way of counting work, printed for people. */
#pragma once

#include "base/json.h"

void gains_report_print(const json_t *gains);
void gains_report_print_ranking(const json_t *ranking);
/* work may be JSON's null. */
void gains_report_print_work(const char *name, const json_t *work);
