#pragma once

#include "tasks/warehouses/comparison.h"

extern const ComparisonDialect snowflake_comparison;
