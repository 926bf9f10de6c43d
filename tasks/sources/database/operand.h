/* The column that `split_by` or `cursor` names, and the values that the database reports for it. */
#pragma once

#include "tasks/sources/database/query.h"

/* Asks for its type. It need not be among the selected columns. */
bool operand_describe(Session *session, const Query *query, const char *written, Operand *out,
                      Error *err);

/* Makes a value that the database gave canonical, and so safe to put in a statement. */
bool operand_value(const Query *query, Operand operand, const char *reported, const char **out,
                   Error *err);

/* How its values can be compared exactly, if at all. */
typedef enum { OPERAND_UNUSABLE, OPERAND_NUMBER, OPERAND_TIME, OPERAND_TEXT } OperandClass;

OperandClass operand_class(Operand operand);
