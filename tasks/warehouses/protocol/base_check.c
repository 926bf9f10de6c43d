#include "tasks/warehouses/protocol/base_check.h"

#include "base/text.h"

bool base_check_head(Load *load, Remedy remedy, Error *err)
{
    const char *base = load->manifest.base_load_id;

    if (!base)
        return true;
    if (!load->target.exists)
        return load_refuse(load, remedy, err, "the target %s has been dropped", load->log.label);
    return text_equal(load->log.head.load_id, base) ||
           load_refuse(load, remedy, err,
                       "%s no longer holds load %s, on which this delta is based", load->log.label,
                       base);
}

bool base_check_row_count(Load *load, Remedy remedy, Error *err)
{
    int64_t expected = load->log.head.target_rows;
    int64_t rows;

    if (!load->manifest.base_load_id)
        return true;
    if (!load_count_target(load, &rows, err))
        return false;
    return rows == expected ||
           load_refuse(load, remedy, err,
                       "the target %s was changed by somebody else: it has %s rows, and the "
                       "last load left %s",
                       load->log.label, units_count(rows).text, units_count(expected).text);
}
