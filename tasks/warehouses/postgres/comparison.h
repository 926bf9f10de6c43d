#pragma once

#include "tasks/warehouses/comparison.h"

extern const ComparisonDialect postgres_comparison;
