#pragma once

#include "tasks/warehouses/comparison.h"

extern const ComparisonDialect bigquery_comparison;
