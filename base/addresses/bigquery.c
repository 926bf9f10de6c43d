#include "base/addresses/bigquery.h"

#include <string.h>

#include "base/text.h"

bool bigquery_address_parse(const char *url, Arena *arena, BigQueryAddress *out, Error *err)
{
    const char *project = url + strcspn(url, "/");

    project += strspn(project, "/");

    const char *slash = strchr(project, '/');
    size_t dataset_size = slash ? strcspn(slash + 1, "/?#") : 0;

    if (dataset_size == 0 ||
        (slash[1 + dataset_size] && !text_equal(slash + 1 + dataset_size, "/")))
        return error_set(err, ERROR_CONFIG, "the url must be bigquery://PROJECT/DATASET");
    out->project = arena_copy_bytes(arena, project, slash - project);
    out->dataset = arena_copy_bytes(arena, slash + 1, dataset_size);
    return true;
}

bool bigquery_check_url(const char *url, const json_t *connection, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};

    (void)connection;
    return bigquery_address_parse(url, &arena, &(BigQueryAddress){0}, err);
}
